// The key's past answers about a database, newest first.

import * as api from "./api.js";
import { action, byId, fill, h, latest, report } from "./dom.js";
import { may } from "./rights.js";
import { badge, standing } from "./standing.js";
import { dotted, when } from "./words.js";

const PAGE = 30;
const PAUSE_MS = 200;
const NAME = "Find a question or query";
const panel = h("div");
const search = h("input", { type: "search", "aria-label": NAME, placeholder: NAME, maxlength: 200 });
const loading = latest();
let currentId, currentDatabase, typing;

fill(byId("history"), h("div.needs-history", search), panel);
search.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(() => showHistory(currentDatabase), PAUSE_MS);
});

export async function showHistory(database) {
  if (!may("history")) return fill(panel, h("p.muted", "No history is kept for this key."));
  const signal = loading();
  const [list, problems] = [h("ol"), h("div")];
  const query = { database, limit: PAGE, q: search.value.trim() };
  currentDatabase = database;

  async function load() {
    const { items, next_cursor } = await api.answers(query, signal);
    const entries = items.map(entry);
    list.append(...entries);
    query.cursor = next_cursor;
    older.hidden = !next_cursor;
    return entries[0]?.firstChild;
  }

  const older = action("button", "Show older", problems, async () => (await load())?.focus());
  try {
    const any = await load();
    const none = query.q ? "No answer has all of those words." : "Nothing has been asked yet.";
    fill(panel, any ? list : h("p.muted", none), problems, older);
  } catch (error) {
    report(panel, error);
  }
}

export function markInHistory(id) {
  currentId = id;
  for (const link of panel.querySelectorAll("a")) link.ariaCurrent = String(link.hash === `#${id}`);
}

function entry(answer) {
  const { id, question, conversation_id, created_at } = answer;
  const facts = dotted(conversation_id !== id && "follow-up", when(created_at));
  return h(
    "li",
    h(
      "a",
      { href: `#${id}`, "aria-current": id === currentId },
      h("span.question", question),
      h("span.row", badge(standing(answer)), h("small", facts)),
    ),
  );
}
