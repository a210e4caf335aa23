// An answer: how far to trust it, its result and SQL, and how it was reached.

import * as api from "./api.js";
import { action, fill, h, notice, section } from "./dom.js";
import { feedbackView } from "./feedback.js";
import { rivals } from "./rivals.js";
import { badge, standing } from "./standing.js";
import { board } from "./trajectories.js";
import { count, dotted, signature, when } from "./words.js";
import { workbench } from "./workbench.js";

export function answerView(answer, { changed, deleted }) {
  const { candidates, trajectories } = answer;
  const bench = workbench(answer);
  const verdict = h("div.verdict");
  const feedback = feedbackView(answer, bench, (kept) => {
    showStanding({ ...answer, feedback: kept });
    changed();
  });
  const element = h(
    "article.answer",
    { "aria-label": "Answer" },
    h(
      "header",
      earlierQuestions(answer),
      h("h2", { tabindex: -1 }, answer.question),
      answer.evidence && h("p.muted.prose", `Evidence: ${answer.evidence}`),
      verdict,
      answer.warnings.map((warning) => notice("warning", warning.message)),
    ),
    bench.element,
    feedback,
    candidates.length > 0 && rivals(candidates, bench.open),
    trajectories?.length > 0 &&
      section(
        "Trajectories",
        h("span.muted", "Choose one to read its reasoning"),
        board(trajectories, candidates).element,
      ),
    footer(answer, deleted),
  );

  function showStanding(judged) {
    const now = standing(judged);
    element.dataset.standing = now.kind;
    fill(verdict, h("p.row", badge(now), h("span.muted", basis(answer))), caution(judged, now));
  }

  showStanding(answer);
  return element;
}

function basis({ source, status, candidates, usage, confirmed_by }) {
  const all = count(usage.trajectories, "trajectory", "trajectories");
  const time = `${usage.seconds.toFixed(usage.seconds < 1 ? 2 : 1)} s`;
  const by = confirmed_by && `confirmed by ${signature(confirmed_by)}`;
  if (source === "memory") return dotted("A stored query, run with no model call", by, time);
  if (status === "no_answer") return dotted(all, time);
  const { votes } = candidates.find((candidate) => candidate.votes);
  return dotted(`${votes} of ${all} reached this result`, time);
}

function caution({ reason, candidates }, { kind }) {
  if (kind === "none")
    return notice("plain", reason.message, " Reword the question, or write the SQL.");
  if (kind !== "doubtful") return null;
  const contested = candidates.filter((candidate) => candidate.votes).length > 1;
  const advice = `Read the SQL${contested ? " and the rival results" : ""} before you rely on it.`;
  return notice("warning", h("b", "This answer may well be wrong. "), advice);
}

function earlierQuestions({ id, conversation_id, created_at }) {
  if (!conversation_id || conversation_id === id) return null;
  const trail = h("nav.trail", { "aria-label": "Earlier in this conversation" });
  const isEarlier = (other) => new Date(other.created_at) < new Date(created_at);
  const link = (other) => h("a", { href: `#${other.id}` }, other.question);
  api.answers({ conversation_id }).then(
    ({ items }) => fill(trail, items.filter(isEarlier).reverse().map(link)),
    () => fill(trail, h("span", "A follow-up")),
  );
  return trail;
}

function footer({ id, source, model, usage, grounding, created_at }, deleted) {
  const problems = h("div");
  const tables = Object.keys(grounding.tables);
  const facts = source === "model" && [
    model,
    count(usage.prompt_tokens + usage.completion_tokens, "token"),
    `saw ${tables.length > 0 && tables.length < 7 ? tables.join(", ") : count(tables.length, "table")}`,
  ];
  const remove = action("button.quiet.needs-history", "Delete", problems, async () => {
    if (!confirm("Delete this answer, and what was learned from it?")) return;
    await api.deleteAnswer(id);
    deleted();
  });
  const line = dotted(when(created_at), ...(facts || []));
  return h("footer", h("div.row", h("span.muted", line), remove), problems);
}
