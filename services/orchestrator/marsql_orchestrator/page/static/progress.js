// A question on its way: the stages so far, and the trajectories as they advance.

import * as api from "./api.js";
import { announce, fill, h, notice } from "./dom.js";
import { board } from "./trajectories.js";
import { dotted } from "./words.js";

const STAGES = {
  grounding: "Finding the tables",
  generation: "Writing queries",
  critique: "Reviewing",
  fixing: "Fixing",
  validation: "Checking",
  selection: "Choosing",
  summary: "Putting it in words",
};
/** After so long with no news, the page says what it waits for, and now and then asks why. */
const [QUIET_S, ASK_EVERY_S] = [5, 10];
const AWAITED = {
  start: "the model's engine, the database's schema, or a turn behind other questions",
  grounding: "the database's values, or the model's engine",
  generation: "the model's engine, or a query that the model wrote",
};

export function progressView(question) {
  const stages = h("ol.stages", { "aria-label": "Stages" });
  const tally = h("span.muted");
  const waiting = h("div", { role: "status" });
  const element = h(
    "section.progress",
    { "aria-label": "Progress" },
    h("h2", question),
    h("div.row", stages, tally),
    waiting,
  );
  const began = Date.now();
  const timer = setInterval(tick, 1000);
  const stopped = new AbortController();
  const seen = new Set();
  let trajectories = [];
  let tiles;
  let quiet = 0;

  async function tick() {
    showTally();
    if (++quiet % ASK_EVERY_S !== QUIET_S) return;
    const what = `Waiting for ${AWAITED[[...seen].at(-1) ?? "start"] ?? "the model's engine"}.`;
    if (quiet === QUIET_S) fill(waiting, notice("plain", what));
    const troubles = await api.troubles(stopped.signal);
    if (quiet >= QUIET_S && troubles.length)
      fill(waiting, notice("warning", [what, ...troubles].join(" ")));
  }

  function heard() {
    quiet = 0;
    fill(waiting);
  }

  function stop() {
    clearInterval(timer);
    stopped.abort();
  }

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
    heard();
    trajectories = Array.from({ length }, (_, number) => ({ number, turns: [] }));
    tiles = board(trajectories);
    element.append(tiles.element);
  }

  function progress({ stage, trajectory: number, turn, ...news }) {
    heard();
    if (!seen.has(stage)) begin(stage);
    const trajectory = trajectories[number];
    if (!trajectory) return;
    if (turn) trajectory.turns.push(turn);
    for (const [name, value] of Object.entries(news)) trajectory[name] = value ?? trajectory[name];
    tiles.redraw(trajectory);
    showTally();
  }

  stages.append(h("li", { "aria-current": "step" }, "Starting"));
  return { element, started, progress, stop };
}
