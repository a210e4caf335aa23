// One trajectory, turn by turn: what it thought, what it ran, and what it saw.

import { h, notice } from "./dom.js";
import { sqlBlock } from "./sql.js";
import { dotted, percent } from "./words.js";

const ACTIONS = { sql: "Explored", solution: "Answered" };

export function reasoning(trajectory) {
  const { number, turns, critiques, fix, repairs, error, score, fit } = trajectory;
  const scores = dotted(
    score != null && `verifier ${percent(score)}`,
    fit != null && `fit ${percent(fit)}`,
  );
  const title = `Trajectory ${number + 1}`;
  return h(
    "section.reasoning",
    { "aria-label": title },
    h("header.row", h("h3", title), h("span.muted", scores)),
    !turns.length && h("p.muted", "It has taken no turn."),
    h(
      "ol",
      turns.map(turnStep),
      critiques?.map(critiqueStep),
      fix?.after && step(fix.kept ? "Fixed" : "Fix not kept", sqlBlock(fix.after)),
      repairs?.length > 0 && step("Repaired", h("p", repairs.join("; ")), sqlBlock(trajectory.sql)),
    ),
    error && notice("warning", error.message),
  );
}

const step = (label, ...children) => h("li", h("span.muted", label), h("div", children));

const turnStep = ({ action, thought, sql, status, observation }) =>
  step(
    ACTIONS[action] ?? "No action",
    thought && h("p.prose", thought),
    sql && sqlBlock(sql),
    observation &&
      h(
        status === "ok" ? "pre.observation" : "pre.observation.prose",
        { tabindex: 0 },
        observation,
      ),
  );

function critiqueStep({ aspect, text, correct }) {
  const verdict = correct === null ? "no verdict" : correct ? "correct" : "at fault";
  return step("Reviewed", h("b", `${aspect}: ${verdict}`), h("p.prose", text));
}
