// Rows as a table, or why there are none.

import { h, notice } from "./dom.js";
import { asShown, isNumeric } from "./values.js";
import { count } from "./words.js";

const MOST_CHARACTERS = 500;
const MOST_PADDING = 4;
const FAILURES = {
  error: "The query failed.",
  refused: "The query was refused.",
  timeout: "The query took too long.",
  too_large: "The result is too large.",
};

export function table({ columns, rows, truncated }, name) {
  const cells = columns.map((column, place) =>
    cellMaker(
      column,
      rows.map((row) => row[place]),
    ),
  );
  const heading = (column) =>
    h(isNumeric(column) ? "th.number" : "th", { scope: "col", title: column.type }, column.name);
  return h(
    "div.table",
    { tabindex: 0, role: "group", "aria-label": `${name}: rows` },
    h(
      "table",
      h("thead", h("tr", columns.map(heading))),
      h(
        "tbody",
        rows.map((row) =>
          h(
            "tr",
            row.map((value, place) => cells[place](value)),
          ),
        ),
      ),
    ),
    !rows.length && h("p.muted", truncated ? "Run the query to see its rows." : "No rows match."),
  );
}

export const failure = ({ status, error, hints }) =>
  notice(
    "error",
    h("b", FAILURES[status]),
    [error, ...hints].map((it) => it && ` ${it.message}`),
  );

function cellMaker(column, values) {
  const places = column.type === "float" ? commonPlaces(values) : 0;
  const selector = isNumeric(column) ? "td.number" : "td";
  return (value) => {
    if (value === null) return h(`${selector}.null`, "NULL");
    const text = places && typeof value === "number" ? value.toFixed(places) : asShown(value);
    const cut = text.length - MOST_CHARACTERS;
    const rest = cut > 0 && h("span.muted", `… and ${count(cut, "more character")}`);
    return h(selector, text.slice(0, MOST_CHARACTERS), rest);
  };
}

/** So that the points of prices line up. Zero unless that takes only a few zeros more. */
function commonPlaces(values) {
  const texts = values.filter((value) => typeof value === "number").map(asShown);
  const most = texts.reduce((most, text) => Math.max(most, text.split(".")[1]?.length ?? 0), 0);
  return most > MOST_PADDING || texts.some((text) => text.includes("e")) ? 0 : most;
}
