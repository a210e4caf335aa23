// The REST API. Paths are relative, so that the page works under a proxy's prefix.

import { askForKey, currentKey } from "./key.js";
import { parseExactly } from "./values.js";

class Problem extends Error {
  constructor({ code, detail }) {
    super(detail);
    this.code = code;
  }
}

const answerPath = (id) => `answers/${encodeURIComponent(id)}`;
const confirmationPath = (id) => `confirmations/${encodeURIComponent(id)}`;
const lister = (path) => (query, signal) =>
  call("GET", `${path}?${new URLSearchParams(query)}`, { signal });

export const me = () => call("GET", "me");
export const databases = () => call("GET", "databases");
export const schema = (name, signal) =>
  call("GET", `databases/${encodeURIComponent(name)}/schema`, { signal });
export const suggestions = (name, signal) =>
  call("GET", `databases/${encodeURIComponent(name)}/suggestions`, { signal });
export const execute = (body, signal) => call("POST", "execute", { body, signal });
export const answers = lister("answers");
export const answer = (id, signal) =>
  call("GET", `${answerPath(id)}?include_trajectories=true`, { signal });
export const deleteAnswer = (id) => call("DELETE", answerPath(id));
export const share = (id, shared) => call(shared ? "PUT" : "DELETE", `${answerPath(id)}/share`);
export const choose = (id, body) => call("POST", `${answerPath(id)}/choice`, { body });
export const giveFeedback = (id, body) => call("POST", `${answerPath(id)}/feedback`, { body });
export const withdrawFeedback = (id) => call("DELETE", `${answerPath(id)}/feedback`);
export const confirmations = lister("confirmations");
export const editConfirmation = (id, body) => call("PUT", confirmationPath(id), { body });
export const removeConfirmation = (id) => call("DELETE", confirmationPath(id));
export const misses = lister("misses");

/** What the server says that it lacks, in sentences. A proxy may not pass this route on. */
export async function troubles(signal) {
  const said = await fetch("readyz", { signal })
    .then((reply) => reply.json())
    .catch(() => ({}));
  return said.problems ?? (said.code?.endsWith("unavailable") ? [said.detail] : []);
}

/** Resolves to the Answer, after calling `listeners.started` and `listeners.progress`. */
export async function ask(question, listeners, signal) {
  const body = { ...question, include_trajectories: true, clarify: true, summary: true };
  const reply = await send("POST", "ask/stream", { body, signal });
  for await (const [name, data] of events(reply.body)) {
    if (name === "answer") return data;
    if (name === "error") throw new Problem(data);
    listeners[name]?.(data);
  }
  return lost();
}

/** EventSource can send neither a body nor a key, so the stream is read here. */
async function* events(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  for (let chunk; !(chunk = await reader.read().catch(lost)).done;) {
    const blocks = (unread + chunk.value).split("\n\n");
    unread = blocks.pop();
    for (const block of blocks) {
      const [, name, data] = block.match(/^event: (\w+)\ndata: (.*)$/s) ?? [];
      if (name) yield [name, parseExactly(data)];
    }
  }
}

async function call(method, path, options) {
  const text = await (await send(method, path, options)).text().catch(lost);
  return text ? parseExactly(text) : null;
}

async function send(method, path, { body, signal } = {}) {
  const key = currentKey();
  const headers = {
    ...(key && { Authorization: `Bearer ${key}` }),
    ...(body && { "Content-Type": "application/json" }),
  };
  const request = { method, headers, signal, body: JSON.stringify(body), cache: "no-store" };
  const reply = await fetch(`v1/${path}`, request).catch(lost);
  if (reply.ok) return reply;
  const problem = await reply.json().catch(() => ({})); // a proxy's refusal may be anything
  if (reply.status !== 401) {
    throw new Problem({ detail: `The server replied with HTTP ${reply.status}.`, ...problem });
  }
  if (await askForKey()) return send(method, path, { body, signal });
  throw new Problem({
    ...problem,
    detail: "This server needs an API key. Choose Key to give one.",
  });
}

function lost(error) {
  if (error?.name === "AbortError") throw error;
  throw new Problem({ code: "unreachable", detail: "The connection to the server was lost." });
}
