// The schema browser: tables, columns, keys, example values and business terms.

import * as api from "./api.js";
import { byId, fill, h, latest, report } from "./dom.js";
import { match, soughtIn, wordsOf } from "./matching.js";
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

  const entries = tables.map((table) => ({ ...entry(table), columns: table.columns.map(entry) }));

  function draw() {
    const sought = soughtIn(search.value);
    const found = bestFirst(entries, sought);
    const opened = found.length <= FEW_TABLES || sought.length ? FEW_TABLES : 0;
    const terms = notes.filter(
      (note) => note.term && sought.every((word) => match(word, wordsOf(note.text))),
    );
    fill(
      list,
      found.map(({ table, columns }, place) => tableView(table, columns, place < opened)),
      terms.length > 0 && [h("h2", "Terms"), terms.map((term) => h("p", term.text))],
      h("p.muted", dotted(count(found.length, "table"), dialect)),
    );
  }

  draw();
  return [search, list];
}

const entry = (item) => ({
  item,
  name: wordsOf(item.name),
  about: wordsOf([item.description, ...(item.labels ?? [])].join(" ")),
});

/** A table's name counts for more than a column's, and that for more than a description. */
function bestFirst(entries, sought) {
  const score = ({ name, about }, word) => Math.max(match(word, name), match(word, about) / 2);
  const matches = (each) => sought.some((word) => score(each, word));
  return entries
    .map((table) => {
      const scores = sought.map((word) =>
        Math.max(score(table, word), ...table.columns.map((column) => 0.7 * score(column, word))),
      );
      // Of two tables that match alike, the one whose name says nothing else comes first.
      const covered = table.name.filter((word) => sought.some((each) => match(each, [word])));
      const total = scores.reduce((sum, each) => sum + each, 0) + covered.length / (table.name.length || 1) / 4;
      const whole = !sought.length || matches(table);
      const columns = table.columns.filter((column) => whole || matches(column));
      return { table: table.item, columns: columns.map((column) => column.item), total };
    })
    .filter(({ total }) => total || !sought.length)
    .sort((one, other) => other.total - one.total);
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
