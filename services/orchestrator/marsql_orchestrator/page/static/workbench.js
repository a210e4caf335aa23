// The result and the SQL behind it, which can be edited, run and explained.

import * as api from "./api.js";
import { action, announce, fill, h, latest, notice, section } from "./dom.js";
import { planView } from "./plan.js";
import { resultView } from "./result.js";
import { may } from "./rights.js";
import { sqlEditor } from "./sql.js";

export function workbench({ database, sql, result, explanation }) {
  const [shown, plan, problems] = [h("div"), h("div"), h("div")];
  const editor = sqlEditor(sql ?? "");
  const original = editor.sql;
  const isEdited = () => editor.sql !== original;
  const running = latest();

  function show(query, found) {
    const own = query === original;
    const title = own ? "Result" : "Result of your query";
    shown.className = own ? "own" : "";
    // The answer shows the warnings of its own result.
    const warnings = found === result ? [] : (found?.warnings ?? []);
    fill(
      shown,
      warnings.map((warning) => notice("warning", warning.message)),
      found && resultView(title, { database, sql: query }, found),
    );
  }

  const run = action("button.needs-execute", "Run", problems, async () => {
    if (!may("execute")) return;
    const query = editor.sql;
    const found = await api.execute({ database, sql: query, mode: "preview" }, running());
    show(query, found);
    shown.scrollIntoView({ block: "nearest" });
    if (found.status === "ok") announce("The query ran.");
  });
  const explain = action("button.needs-execute", "Plan", problems, async () => {
    const query = editor.sql;
    const found = await api.execute({ database, sql: query, explain: true });
    if (query === editor.sql) fill(plan, planView(found));
  });
  const reset = action("button.quiet", "Reset", problems, () => {
    running();
    editor.write(original);
    show(original, result);
    reset.hidden = true;
  });

  function open(query) {
    editor.write(query);
    run.click();
  }

  editor.onEdit(() => {
    fill(plan);
    reset.hidden = false;
  });
  editor.onRun(() => run.click());
  editor.element.querySelector("textarea").readOnly = !may("execute") && !may("feedback");
  run.title = "Ctrl+Enter";
  reset.hidden = true;
  show(original, result);

  const element = h(
    "div.workbench",
    shown,
    section(
      "SQL",
      [reset, explain, run],
      editor.element,
      problems,
      plan,
      explanation && h("p.muted.prose", explanation),
    ),
  );
  return { element, editor, isEdited, open };
}
