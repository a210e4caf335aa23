// Calling an answer right or wrong, or correcting it with the query in the editor.

import * as api from "./api.js";
import { action, announce, fill, h } from "./dom.js";
import { sqlBlock } from "./sql.js";

export function feedbackView(answer, { editor, isEdited }, changed) {
  const [prompt, saved, problems] = [h("p", { tabindex: -1 }), h("div.saved"), h("div")];
  const note = h("input", {
    "aria-label": "Note",
    placeholder: "Why? (optional)",
    maxlength: 1000,
  });
  let kept = answer.feedback;

  async function keep(call) {
    kept = await call;
    note.value = "";
    draw();
    prompt.focus(); // the button that had the focus is gone
    announce(prompt.textContent);
    changed(kept);
  }

  const give = (fields) =>
    keep(api.giveFeedback(answer.id, { ...fields, note: note.value.trim() || null }));
  const right = action("button", "Right", problems, () => give({ correct: true }));
  const wrong = action("button", "Wrong", problems, () => give({ correct: false }));
  // With `sql`, the server decides `correct`: an edit of spacing alone confirms the answer.
  const correct = action("button.primary", "Save correction", problems, () =>
    give({ correct: true, sql: editor.sql }),
  );
  const undo = action("button.quiet", "Undo", problems, () =>
    keep(api.withdrawFeedback(answer.id)),
  );

  function draw() {
    const correcting = isEdited() && editor.sql !== "" && editor.sql !== kept?.sql;
    const judging = !kept && !correcting && answer.sql !== null;
    prompt.textContent = correcting ? "Keep your query as the right one?" : wording(answer, kept);
    right.hidden = wrong.hidden = !judging;
    correct.hidden = !correcting;
    note.hidden = !judging && !correcting;
    undo.hidden = !kept;
    const elsewhere = kept?.sql && !kept.correct && kept.sql !== editor.sql;
    fill(saved, elsewhere && sqlBlock(kept.sql), kept?.note && h("p.muted.prose", kept.note));
  }

  editor.onEdit(draw);
  draw();
  return h(
    "section.feedback.needs-feedback",
    { "aria-label": "Feedback" },
    h("div.row", prompt, note, right, wrong, correct, undo),
    saved,
    problems,
  );
}

function wording({ sql }, kept) {
  if (kept?.correct) return "Confirmed. This query will be used for questions like this one.";
  if (kept?.sql) return "Corrected. Your query will be used for questions like this one.";
  if (kept) return "Marked wrong. Edit the SQL to teach the right query.";
  return sql === null ? "Write the SQL to teach the right query." : "Is this answer right?";
}
