// An answer: how far to trust it, its result and SQL, and how it was reached.

import * as api from "./api.js";
import { clarificationView } from "./clarification.js";
import { action, fill, h, notice, section } from "./dom.js";
import { feedbackView } from "./feedback.js";
import { rivals } from "./rivals.js";
import { sharing } from "./sharing.js";
import { badge, standing } from "./standing.js";
import { board } from "./trajectories.js";
import { count, dotted, signature, when } from "./words.js";
import { workbench } from "./workbench.js";

/** `picked` is the database in the picker, which may have changed since the question was sent. */
export function answerView(answer, picked, { changed, replaced, deleted }) {
  const { candidates, trajectories, own } = answer;
  const bench = workbench(answer);
  const verdict = h("div.verdict");
  let kept = answer.feedback;
  const judged = (feedback) => {
    if (isCorrected({ feedback: kept }) && !feedback) bench.restore();
    kept = feedback;
    showStanding({ ...answer, feedback });
    changed();
  };
  const element = h(
    "article.answer",
    { "aria-label": "Answer" },
    h(
      "header",
      earlierQuestions(answer),
      h("h2", { tabindex: -1 }, answer.question),
      answer.database !== picked && h("p.muted", `Asked of ${answer.database}`),
      answer.evidence && h("p.muted.prose", `Evidence: ${answer.evidence}`),
      verdict,
    ),
    bench.element,
    own && feedbackView(answer, bench, judged),
    candidates.length > 0 && rivals(candidates, bench.open),
    trajectories?.length > 0 &&
      section(
        "Trajectories",
        h("span.muted", "Choose one to read its reasoning"),
        board(trajectories, candidates).element,
      ),
    own && footer(answer, deleted),
  );

  function showStanding(current) {
    const now = standing(current);
    const asking = !current.feedback && clarificationView(answer, bench.open, replaced);
    element.dataset.standing = now.kind;
    fill(
      verdict,
      now.kind !== "wrong" && answer.summary && h("p.summary", { dir: "auto" }, answer.summary),
      h("p.row", badge(now), h("span.muted", !isCorrected(current) && basis(answer))),
      asking || caution(current, now),
      answer.warnings.map((warning) => warningView(warning, asking)),
    );
  }

  showStanding(answer);
  return element;
}

const isCorrected = ({ feedback }) => feedback?.sql && !feedback.correct;

function basis({ own, source, status, candidates, usage, confirmed_by, why }) {
  if (!own) return "Someone shared this query. It was run just now, on the rows that you may see.";
  const all = count(usage.trajectories, "trajectory", "trajectories");
  const time = `${usage.seconds.toFixed(usage.seconds < 1 ? 2 : 1)} s`;
  const by = confirmed_by && `confirmed by ${signature(confirmed_by)}`;
  if (source === "memory") return dotted("A stored query, run afresh", by, time);
  if (status === "no_answer") return dotted(all, time);
  const { votes } = candidates.find((candidate) => candidate.votes);
  const rule = !["only_result", "chosen"].includes(why?.code) && why?.message;
  return dotted(`${votes} of ${all} reached this result`, time, rule);
}

function caution({ own, reason, candidates }, { kind }) {
  if (kind === "asks") return notice("warning", reason.message, " Reply in the box above.");
  if (kind === "none")
    return notice("plain", own && reason.message, " Reword the question, or write the SQL.");
  if (kind !== "doubtful") return null;
  const contested = candidates.filter((candidate) => candidate.votes).length > 1;
  const advice = `Read the SQL${contested ? " and the rival results" : ""} before you rely on it.`;
  return notice("warning", h("b", "This answer may well be wrong. "), advice);
}

/** The options say more than the warning of a split does. A lost summary casts no doubt. */
function warningView({ code, message }, asking) {
  if (code === "split" && asking) return null;
  return code.startsWith("summary_") ? h("p.muted", message) : notice("warning", message);
}

function earlierQuestions(answer) {
  const { id, conversation_id } = answer;
  if (!conversation_id || conversation_id === id) return null;
  const trail = h("nav.trail", { "aria-label": "Earlier in this conversation" });
  const link = (other) => h("a", { href: `#${other.id}` }, other.question);
  api.answers({ conversation_id, limit: 200 }).then(
    ({ items }) => fill(trail, leadingTo(answer, items).map(link)),
    () => fill(trail, h("span", "A follow-up")),
  );
  return trail;
}

/** A turn follows the one that it names, or else the one before it. */
function leadingTo(turn, newestFirst) {
  const older = newestFirst.filter((other) => new Date(other.created_at) < new Date(turn.created_at));
  const before = older.find((other) => other.id === turn.follows) ?? older[0];
  return before ? [...leadingTo(before, older), before] : [];
}

function footer(answer, deleted) {
  const { id, source, model, usage, grounding, created_at } = answer;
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
  const { button, link } = sharing(answer, problems);
  return h("footer", h("div.row", h("span.muted", line), button, remove), link, problems);
}
