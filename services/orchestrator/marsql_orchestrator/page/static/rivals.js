// Every distinct result that the trajectories reached, with its votes.

import { h, notice, section } from "./dom.js";
import { extent } from "./result.js";
import { sqlBlock } from "./sql.js";
import { table } from "./table.js";
import { asShown } from "./values.js";
import { count, dotted, letter, percent, shorten } from "./words.js";

export function rivals(candidates, open) {
  const cast = candidates.reduce((sum, candidate) => sum + candidate.votes, 0);
  return section(
    "Rival results",
    h("span.muted", "Best first"),
    h(
      "div.rivals",
      candidates.map((candidate, place) => rival(candidate, place, cast, open)),
    ),
  );
}

function rival({ sql, votes, score, fit, result, explanation, trajectories }, place, cast, open) {
  const share = h("i");
  share.style.width = percent(votes / (cast || 1));
  const facts = dotted(
    `${trajectories.length > 1 ? "Trajectories" : "Trajectory"} ${trajectories.map((n) => n + 1).join(", ")}`,
    score !== null && `verifier ${percent(score)}`,
    fit !== null && `fit ${percent(fit)}`,
    !result.error && extent(result),
  );
  return h(
    place === 0 && votes ? "details.best" : "details",
    h(
      "summary",
      h("b", letter(place)),
      h("span.share", share),
      h("span", votes ? count(votes, "vote") : "no vote"),
      h("span.gist", gist(result)),
    ),
    h(
      "div",
      explanation && h("p.prose", explanation),
      sqlBlock(sql),
      result.error
        ? notice("warning", result.error.message)
        : table(result, `Result ${letter(place)}`),
      h(
        "div.row",
        h("span.muted", facts),
        h("button", { onclick: () => open(sql) }, "Open in the editor"),
      ),
    ),
  );
}

/** Enough of a result to tell it from the others without opening it. */
export function gist(result) {
  if (result.error) return result.error.message;
  if (!result.rows.length) return extent(result);
  const rows = result.rows.map((row) => row.map(asShown).join(", "));
  return shorten(dotted(...rows), 200);
}
