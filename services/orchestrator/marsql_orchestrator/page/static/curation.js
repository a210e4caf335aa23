// For a curator: what everyone confirmed about a database, and the questions that went wrong.

import * as api from "./api.js";
import { action, announce, fill, h, latest, notice, report, section } from "./dom.js";
import { may } from "./rights.js";
import { sqlBlock, sqlEditor } from "./sql.js";
import { badge } from "./standing.js";
import { count, dotted, signature } from "./words.js";

const PAGE = 20;
const TYPING_MS = 250;
const STATUS = {
  in_use: { kind: "sure", label: "In use" },
  replaced: { kind: "none", label: "Replaced" },
  withdrawn: { kind: "none", label: "Withdrawn" },
  follow_up: { kind: "none", label: "Follow-up" },
};

export function curationView(database) {
  const [confirmed, missed] = [h("div"), h("div")];
  const heading = h("h2", { tabindex: -1 }, `Curate ${database}`);
  const name = "Search confirmations";
  const search = h("input", { type: "search", "aria-label": name, placeholder: name, oninput });
  const [listing, counting] = [latest(), latest()];
  let typing;

  function oninput() {
    clearTimeout(typing);
    typing = setTimeout(showConfirmations, TYPING_MS);
  }

  async function showConfirmations() {
    const [signal, list, problems] = [listing(), h("ol.cases"), h("div")];
    const query = { database, q: search.value, limit: PAGE };

    async function load() {
      const { items, next_cursor } = await api.confirmations(query, signal);
      list.append(...items.map((item) => confirmationView(item, changed)));
      query.cursor = next_cursor;
      older.hidden = !next_cursor;
      return items.length;
    }

    const older = action("button", "Show older", problems, load);
    try {
      const none = h("p.muted", query.q ? "Nothing matches." : "Nothing has been confirmed yet.");
      fill(confirmed, (await load()) ? list : none, problems, older);
    } catch (error) {
      report(confirmed, error);
    }
  }

  async function showMisses() {
    try {
      const { items } = await api.misses({ database }, counting());
      const views = items.map((item) => missView(item, changed));
      fill(missed, items.length ? h("ol.cases", views) : h("p.muted", "There are none."));
    } catch (error) {
      report(missed, error);
    }
  }

  /** One change can replace another confirmation, or answer a miss, so both lists are read again. */
  async function changed(news) {
    await Promise.all([showConfirmations(), showMisses()]);
    heading.focus({ preventScroll: true }); // the button that had the focus is gone
    announce(news);
  }

  showConfirmations();
  showMisses();
  return h(
    "article.answer",
    { "aria-label": "Curation" },
    heading,
    section("Confirmations", search, confirmed),
    section("Wrong or unanswered", h("span.muted", "Most frequent first"), missed),
  );
}

function confirmationView(item, changed) {
  const { id, shared, edited_by, error } = item;
  const problems = h("div");
  const share = action("button", shared ? "Stop sharing" : "Share", problems, async () => {
    if (!shared && !confirm("Every tenant will be shown its question, query and note.")) return;
    await api.editConfirmation(id, { shared: !shared });
    await changed(shared ? "It is no longer shared." : "Shared.");
  });
  const remove = action("button.quiet", "Remove", problems, async () => {
    if (!confirm("Remove this confirmation?")) return;
    await api.removeConfirmation(id);
    await changed("Removed.");
  });
  return caseView(item, changed, {
    badges: [STATUS[item.status], error && { kind: "wrong", label: "No longer runs" }],
    facts: dotted(
      `Confirmed by ${signature(item.confirmed_by)}`,
      edited_by && `changed by ${signature(edited_by)}`,
      shared ? "shared with all tenants" : tenantOf(item),
    ),
    editLabel: (may("share") || !shared) && "Edit",
    buttons: [may("share") && share, (may("share") || !shared) && remove],
    more: [error && notice("warning", error.message), problems],
  });
}

function missView(item, changed) {
  const { wrong, unanswered, confirmed } = item;
  return caseView(item, changed, {
    badges: [
      wrong && { kind: "wrong", label: `Wrong ${count(wrong, "time")}` },
      unanswered && { kind: "none", label: `No answer ${count(unanswered, "time")}` },
      confirmed && { kind: "sure", label: "Now confirmed" },
    ],
    facts: dotted(`Last asked by ${signature(item.asked_by)}`, tenantOf(item)),
    editLabel: !confirmed && "Give the query",
  });
}

function caseView(item, changed, { badges, facts, editLabel, buttons, more }) {
  const body = h("div.saved");
  const edit = h("button", { type: "button", onclick: showForm }, editLabel);

  function showText() {
    const { sql, evidence, note } = item;
    const remarks = [evidence && `Evidence: ${evidence}`, note].filter(Boolean);
    fill(body, sql && sqlBlock(sql), remarks.map((text) => h("p.muted.prose", text)));
    edit.hidden = !editLabel;
  }

  function showForm() {
    const cancelled = () => {
      showText();
      edit.focus();
    };
    fill(body, editForm(item, changed, cancelled));
    edit.hidden = true;
    body.querySelector("textarea").focus();
  }

  showText();
  return h(
    "li.saved",
    h("div.row", h("b", item.question), badges.filter(Boolean).map(badge), edit, buttons),
    h("p.muted", facts),
    body,
    more,
  );
}

function editForm(item, changed, cancelled) {
  const [editor, problems] = [sqlEditor(item.sql ?? ""), h("div")];
  const labels = { question: "Question to answer", evidence: "Its evidence", note: "Note" };
  const fields = Object.entries(labels).map(([name, label]) => {
    const input = h("input", { name, "aria-label": label, placeholder: label });
    input.value = item[name] ?? "";
    return { name, input, before: input.value };
  });
  const save = action("button.primary", "Save", problems, async () => {
    const edited = fields.filter(({ input, before }) => input.value !== before);
    const texts = Object.fromEntries(edited.map(({ name, input }) => [name, input.value]));
    await api.editConfirmation(item.id, { ...texts, sql: editor.sql });
    await changed("Saved.");
  });
  const cancel = h("button.quiet", { type: "button", onclick: cancelled }, "Cancel");
  return [editor.element, fields.map(({ input }) => input), h("div.row", save, cancel), problems];
}

const tenantOf = ({ tenant }) =>
  Object.entries(tenant)
    .map(([name, value]) => `${name} = ${value}`)
    .join(", ");
