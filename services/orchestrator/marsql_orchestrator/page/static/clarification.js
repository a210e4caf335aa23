// Asking which reading of a question is meant. Choosing one runs its query, and calls no model.

import * as api from "./api.js";
import { action, h } from "./dom.js";
import { may } from "./rights.js";
import { gist } from "./rivals.js";
import { count, dotted } from "./words.js";

export function clarificationView(answer, open, replaced) {
  const { id, clarification, candidates, why } = answer;
  if (!clarification?.options.length) return null;
  const problems = h("div");
  const remember = h("input", { type: "checkbox" });

  async function choose(option) {
    if (!may("history")) return open(clarification.options[option].sql);
    const chosen = await api.choose(id, { option, remember: remember.checked });
    replaced({ ...chosen, trajectories: answer.trajectories });
  }

  function reading({ label, sql }, option) {
    const { votes, result } = candidates.find((candidate) => candidate.sql === sql);
    const facts = h("small", dotted(count(votes, "vote"), gist(result)));
    const button = action("button", [h("b", label), facts], problems, () => choose(option));
    button.ariaPressed = String(why.code === "chosen" && sql === answer.sql);
    return button;
  }

  return h(
    why.code === "chosen" ? "section.readings" : "section.readings.notice.warning",
    { "aria-label": "Readings" },
    h("p", clarification.question),
    h("div.options", clarification.options.map(reading)),
    h("label.needs-feedback.muted", remember, " Remember my choice for this question"),
    problems,
  );
}
