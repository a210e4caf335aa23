// Asking: a new question by default, a follow-up on request, and cancelling either.

import * as api from "./api.js";
import { announce, byId, fill, notice, report } from "./dom.js";
import { progressView } from "./progress.js";
import { may } from "./rights.js";

const [form, question, evidence, problem] = ["composer", "question", "evidence", "problem"].map(
  byId,
);
const [ask, followUp, cancel, addEvidence] = ["ask", "follow-up", "cancel", "add-evidence"].map(
  byId,
);
let shown = null;
let running = null;

/** Someone else's answer is no turn of this key's conversations. */
export function offerFollowUp(answer) {
  shown = answer?.own && may("history") ? answer : null;
  showButtons();
}

export function askNew(text) {
  question.value = text;
  form.requestSubmit();
}

export function startComposer({ database, answered }) {
  /** A follow-up follows the turn on screen, on that turn's database. */
  async function submit(followed) {
    if (running || !database() || !form.reportValidity()) return;
    const typed = () => JSON.stringify([question.value, evidence.value]);
    const sent = typed();
    const answer = await watch({
      database: followed?.database ?? database(),
      question: question.value,
      evidence: (!evidence.hidden && evidence.value.trim()) || undefined,
      follows: followed?.id,
    });
    if (!answer) return;
    if (typed() === sent) form.reset(); // unless the next is being typed
    answered(answer);
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    submit();
  });
  followUp.addEventListener("click", () => submit(shown));
  form.addEventListener("keydown", (event) => {
    if (![question, evidence].includes(event.target) || event.isComposing) return;
    if (event.key !== "Enter" || event.shiftKey) return;
    event.preventDefault();
    submit(event.ctrlKey || event.metaKey || awaitsReply() ? shown : null);
  });
}

/** The model asked something, so what is typed next is most likely the reply. */
const awaitsReply = () => shown?.reason?.code === "ambiguous";

/** Resolves to the Answer, or to null once it has said why there is none. */
async function watch(asked) {
  const progress = progressView(asked.question);
  running = new AbortController();
  fill(problem);
  fill(byId("progress"), progress.element);
  byId("answer").hidden = !asked.follows; // only a follow-up has to do with it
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
  followUp.hidden = Boolean(running) || !shown;
  followUp.textContent = awaitsReply() ? "Reply" : "Ask follow-up";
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
