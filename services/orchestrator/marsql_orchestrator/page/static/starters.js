// A few questions to start with, for a page that shows no answer.

import * as api from "./api.js";
import { byId, fill, h, latest } from "./dom.js";
import { may } from "./rights.js";

const panel = byId("starters");
const loading = latest();

export async function showStarters(database, ask) {
  const signal = loading();
  fill(panel);
  if (!may("ask")) return;
  // The page does without them: the schema panel says what is wrong with the database.
  const { items } = await api.suggestions(database, signal).catch(() => ({ items: [] }));
  const button = ({ question, sql }) =>
    h("button", { title: sql, onclick: () => ask(question) }, question);
  if (!signal.aborted) fill(panel, items.map(button));
}
