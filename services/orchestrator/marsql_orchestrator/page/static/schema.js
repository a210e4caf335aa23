// The schema browser: tables, columns, keys, example values and business terms.

import * as api from "./api.js";
import { byId, fill, h, latest, report } from "./dom.js";
import { may } from "./rights.js";
import { asShown } from "./values.js";
import { count, dotted } from "./words.js";

const FEW_TABLES = 5;
const panel = byId("schema");
const loading = latest();

export async function showSchema(database) {
  if (!may("schema")) return fill(panel, h("p.muted", "This key may not read the schema."));
  fill(panel, h("p.muted", "Reading the schema…"));
  try {
    fill(panel, browser(await api.schema(database, loading())));
  } catch (error) {
    report(panel, error);
  }
}

function browser({ tables, notes, dialect }) {
  const list = h("div");
  const name = "Find a table or column";
  const search = h("input", {
    type: "search",
    "aria-label": name,
    placeholder: name,
    oninput: draw,
  });

  function draw() {
    const has = (text) => text.toLowerCase().includes(search.value.trim().toLowerCase());
    const found = tables.flatMap((table) => {
      const columns = table.columns.filter((column) => has(table.name) || has(column.name));
      return columns.length || has(table.name) ? [[table, columns]] : [];
    });
    const terms = notes.filter((note) => note.term && has(note.text));
    fill(
      list,
      found.map(([table, columns]) => tableView(table, columns, found.length <= FEW_TABLES)),
      terms.length > 0 && [h("h2", "Terms"), terms.map((term) => h("p", term.text))],
      h("p.muted", dotted(count(found.length, "table"), dialect)),
    );
  }

  draw();
  return [search, list];
}

/** Columns are built when their table is opened, as a schema may have thousands. */
function tableView(table, columns, open) {
  const body = h("div");
  const ontoggle = () =>
    fill(
      body,
      table.description && h("p.muted", table.description),
      h(
        "ul",
        columns.map((column) => columnView(table, column)),
      ),
    );
  const aside = table.kind === "view" && h("small", "view");
  return h(
    "details",
    { ontoggle, open: open ? "" : null },
    h("summary", h("b", table.name), aside),
    body,
  );
}

function columnView({ primary_key, foreign_keys }, { name, type, description, examples }) {
  const targets = foreign_keys
    .filter((key) => key.columns.includes(name))
    .map((key) => `→ ${key.table}.${key.references[key.columns.indexOf(name)]}`);
  const keys = dotted(primary_key.includes(name) && "key", ...targets);
  const sample = !keys && examples.map(asShown).join(", ");
  return h(
    "li",
    h("code", name),
    h("small.sample", { title: sample || keys }, sample || keys),
    h("small", type.toLowerCase()),
    description && h("p.muted", description),
  );
}
