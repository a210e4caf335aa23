// A query plan, which each dialect gives in a shape of its own.

import { h } from "./dom.js";
import { failure, table } from "./table.js";
import { asText } from "./values.js";

export function planView(result) {
  if (result.status !== "ok") return failure(result);
  const names = result.columns.map((column) => column.name);
  const isTree = names[1] === "parent";
  if (!isTree && names.length > 2) return table(result, "Query plan"); // MySQL
  const lines = isTree ? indented(result.rows) : result.rows.map((row) => asText(row.at(-1)));
  return h(
    "pre.plan",
    { tabindex: 0, role: "group", "aria-label": "Query plan" },
    lines.join("\n"),
  );
}

/** SQLite's steps name their parents. */
function indented(rows) {
  const depths = new Map();
  return rows.map(([id, parent, , detail]) => {
    depths.set(id, (depths.get(parent) ?? -1) + 1);
    return "  ".repeat(depths.get(id)) + detail;
  });
}
