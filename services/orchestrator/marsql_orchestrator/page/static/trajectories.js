// A tile for each trajectory, with a mark for each turn. Choosing one shows its reasoning.

import { fill, h } from "./dom.js";
import { reasoning } from "./reasoning.js";
import { count, letter } from "./words.js";

const ENDINGS = {
  solution: "done",
  declined: "declined",
  turn_limit: "out of turns",
  token_limit: "cut off",
  context_full: "context full",
  deadline: "out of time",
  failed: "failed",
  cancelled: "not needed",
};

export function board(trajectories, candidates = []) {
  const detail = h("div");
  const tiles = new Map(
    trajectories.map((each) => [each, h("button.tile", { onclick: () => choose(each) })]),
  );
  let chosen = null;

  function choose(trajectory) {
    chosen = trajectory === chosen ? null : trajectory;
    fill(detail);
    trajectories.forEach(redraw);
  }

  function redraw(trajectory) {
    const { number, turns } = trajectory;
    const [kind, label] = outcome(trajectory, candidates);
    const tile = tiles.get(trajectory);
    tile.dataset.kind = kind;
    tile.ariaExpanded = String(trajectory === chosen);
    tile.ariaLabel = `Trajectory ${number + 1}: ${label}, ${count(turns.length, "turn")}`;
    fill(tile, h("b", number + 1), h("span.marks", turns.map(mark)), h("small", label));
    if (trajectory === chosen) fill(detail, reasoning(trajectory));
  }

  trajectories.forEach(redraw);
  return { element: h("div", h("div.tiles", [...tiles.values()]), detail), redraw };
}

function outcome({ number, stop_reason }, candidates) {
  if (!stop_reason) return ["running", "working"];
  const place = candidates.findIndex((candidate) => candidate.trajectories.includes(number));
  if (candidates[place]?.votes) return [place ? "rival" : "best", `result ${letter(place)}`];
  if (stop_reason !== "solution") return ["lost", ENDINGS[stop_reason] ?? stop_reason];
  return place < 0 ? ["done", ENDINGS.solution] : ["lost", "no vote"];
}

function mark({ action, status }) {
  if (!action || (status && status !== "ok")) return h("i.failed");
  return h(action === "solution" ? "i.solution" : "i");
}
