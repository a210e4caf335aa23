// Asking: a new question by default, a follow-up on request, and cancelling either.

import * as api from "./api.js";
import { announce, byId, fill, notice, report } from "./dom.js";
import { progressView } from "./progress.js";

const [form, question, evidence, problem] = ["composer", "question", "evidence", "problem"].map(
  byId,
);
const [ask, followUp, cancel, addEvidence] = ["ask", "follow-up", "cancel", "add-evidence"].map(
  byId,
);
let shown = null;
let running = null;

export function offerFollowUp(answer) {
  shown = answer;
  showButtons();
}

export function startComposer({ database, answered }) {
  async function submit(conversation_id) {
    if (running || !database() || !form.reportValidity()) return;
    const asked = { database: database(), question: question.value, conversation_id };
    if (!evidence.hidden && evidence.value.trim()) asked.evidence = evidence.value;
    const answer = await watch(asked);
    if (!answer) return;
    if (question.value === asked.question) form.reset(); // unless the next is being typed
    answered(answer);
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    submit();
  });
  followUp.addEventListener("click", () => submit(shown.conversation_id));
  form.addEventListener("keydown", (event) => {
    if (![question, evidence].includes(event.target) || event.isComposing) return;
    if (event.key !== "Enter" || event.shiftKey) return;
    event.preventDefault();
    submit(event.ctrlKey || event.metaKey ? shown?.conversation_id : undefined);
  });
}

/** Resolves to the Answer, or to null once it has said why there is none. */
async function watch(asked) {
  const progress = progressView(asked.question);
  running = new AbortController();
  fill(problem);
  fill(byId("progress"), progress.element);
  byId("answer").hidden = !asked.conversation_id; // only a follow-up has to do with it
  showButtons();
  try {
    return await api.ask(asked, progress, running.signal);
  } catch (error) {
    report(problem, error);
    if (running.signal.aborted) {
      fill(problem, notice("plain", "The question was cancelled."));
      announce("Cancelled.");
    }
    return null;
  } finally {
    if (progress.element.contains(document.activeElement)) question.focus();
    running = null;
    progress.stop();
    fill(byId("progress"));
    byId("answer").hidden = false;
    showButtons();
  }
}

function showButtons() {
  const focused = document.activeElement;
  cancel.hidden = !running;
  ask.hidden = Boolean(running);
  ask.textContent = shown ? "Ask new" : "Ask";
  followUp.hidden = Boolean(running) || !shown?.conversation_id;
  // Not to Cancel, where a second press would undo the first.
  if (form.contains(focused) && focused.hidden) question.focus();
}

cancel.addEventListener("click", (event) => event.detail < 2 && running?.abort());
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !event.isComposing && !event.target.closest("dialog, aside")) {
    running?.abort();
  }
});
addEvidence.addEventListener("click", () => {
  evidence.hidden = !evidence.hidden;
  addEvidence.ariaExpanded = String(!evidence.hidden);
  if (!evidence.hidden) evidence.focus();
});
