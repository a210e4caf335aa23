// The result and the SQL behind it, which can be edited, run and explained.

import * as api from "./api.js";
import { action, announce, fill, h, latest, notice, report, section } from "./dom.js";
import { planView } from "./plan.js";
import { resultView } from "./result.js";
import { may } from "./rights.js";
import { sqlEditor } from "./sql.js";

/** What was last typed in each answer's editor, so that another answer's arrival loses none. */
const drafts = new Map();

export function workbench({ id, database, sql, result, explanation, feedback }) {
  const [stale, shown, plan, problems] = [h("div"), h("div"), h("div"), h("div")];
  const editor = sqlEditor(sql ?? "");
  const original = editor.sql;
  const correction = feedback && !feedback.correct ? feedback.sql : null;
  const draftKey = `${id} ${original}`;
  const isEdited = () => editor.sql !== original;
  const running = latest();
  /** The query whose result is on screen. */
  let source = null;

  function show(query, found) {
    const own = query === original;
    const whose = query === correction ? "the corrected" : "your";
    // The answer shows the warnings of its own result, and a failure its own hints.
    const remarks = found === result || found?.status !== "ok" ? [] : remarksOn(found);
    source = found ? query : null;
    shown.className = own ? "own" : "";
    fill(
      shown,
      remarks.map((message) => notice("warning", message)),
      found && resultView(own ? "Result" : `Result of ${whose} query`, { database, sql: query }, found),
    );
    showWhetherStale();
  }

  function showWhetherStale() {
    const isStale = source !== null && source !== editor.sql;
    shown.classList.toggle("stale", isStale);
    fill(stale, isStale && notice("plain", h("b", "Stale. "), "This is from before the SQL changed."));
    reset.hidden = !isEdited() && !isStale && shown.classList.contains("own");
  }

  async function execute(query) {
    const signal = running();
    cancel.hidden = false;
    try {
      show(query, await api.execute({ database, sql: query, mode: "preview" }, signal));
    } finally {
      if (!signal.aborted) cancel.hidden = true;
    }
  }

  function stop() {
    running();
    cancel.hidden = true;
  }

  const run = action("button.needs-execute", "Run", problems, async () => {
    if (!may("execute")) return;
    await execute(editor.sql);
    shown.scrollIntoView({ block: "nearest" });
    announce("The query ended.");
  });
  const cancel = action("button", "Cancel query", problems, () => {
    stop();
    fill(problems, notice("plain", "The query was cancelled."));
    run.focus();
  });
  const explain = action("button.needs-execute", "Plan", problems, async () => {
    const query = editor.sql;
    const found = await api.execute({ database, sql: query, explain: true });
    if (query === editor.sql) fill(plan, planView(found));
  });
  const reset = action("button.quiet", "Reset", problems, restore);

  function restore() {
    stop();
    editor.write(original);
    show(original, result);
  }

  /** Runs what is in the editor, unless its result is on screen already. */
  function catchUp(query = editor.sql) {
    if (may("execute") && source !== query) execute(query).catch((error) => report(problems, error));
  }

  function open(query) {
    editor.write(query);
    catchUp();
    shown.scrollIntoView({ block: "nearest" });
  }

  editor.write(drafts.get(draftKey) ?? correction ?? original);
  editor.onEdit(() => {
    drafts.set(draftKey, editor.sql);
    fill(plan);
    showWhetherStale();
  });
  editor.onRun(() => run.click());
  editor.element.querySelector("textarea").readOnly = !may("execute") && !may("feedback");
  run.title = "Ctrl+Enter";
  cancel.hidden = true;
  if (correction) {
    show(correction, null);
    if (!may("execute")) fill(shown, notice("plain", "Ask again to see the corrected result."));
    catchUp(correction);
  } else show(original, result);

  const element = h(
    "div.workbench",
    stale,
    shown,
    section(
      "SQL",
      [reset, explain, cancel, run],
      editor.element,
      problems,
      plan,
      explanation && !correction && h("p.muted.prose", explanation),
    ),
  );
  return { element, editor, isEdited, open, catchUp, restore };
}

/** The sandbox repeats a result's warnings among its hints. */
const remarksOn = ({ warnings, hints }) => [
  ...new Set([...warnings, ...hints].map(({ message }) => message)),
];
