// A question on its way: the stages so far, and the trajectories as they advance.

import { announce, h } from "./dom.js";
import { board } from "./trajectories.js";
import { dotted } from "./words.js";

const STAGES = {
  grounding: "Finding the tables",
  generation: "Writing queries",
  critique: "Reviewing",
  fixing: "Fixing",
  validation: "Checking",
  selection: "Choosing",
};

export function progressView(question) {
  const stages = h("ol.stages", { "aria-label": "Stages" });
  const tally = h("span.muted");
  const element = h(
    "section.progress",
    { "aria-label": "Progress" },
    h("h2", question),
    h("div.row", stages, tally),
  );
  const began = Date.now();
  const timer = setInterval(showTally, 1000);
  const seen = new Set();
  let trajectories = [];
  let tiles;

  function showTally() {
    const ended = trajectories.filter((each) => each.stop_reason).length;
    const seconds = Math.round((Date.now() - began) / 1000);
    tally.textContent = dotted(ended && `${ended} of ${trajectories.length} ended`, `${seconds} s`);
  }

  function begin(stage) {
    if (!seen.size) stages.replaceChildren();
    seen.add(stage);
    stages.lastChild?.removeAttribute("aria-current");
    stages.append(h("li", { "aria-current": "step" }, STAGES[stage] ?? stage));
    announce(stages.lastChild.textContent);
  }

  function started({ trajectories: length }) {
    trajectories = Array.from({ length }, (_, number) => ({ number, turns: [] }));
    tiles = board(trajectories);
    element.append(tiles.element);
  }

  function progress({ stage, trajectory: number, turn, ...news }) {
    if (!seen.has(stage)) begin(stage);
    const trajectory = trajectories[number];
    if (!trajectory) return;
    if (turn) trajectory.turns.push(turn);
    for (const [name, value] of Object.entries(news)) trajectory[name] = value ?? trajectory[name];
    tiles.redraw(trajectory);
    showTally();
  }

  stages.append(h("li", { "aria-current": "step" }, "Waiting for its turn"));
  return { element, started, progress, stop: () => clearInterval(timer) };
}
