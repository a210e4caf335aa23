// Calling an answer right or wrong, or correcting it with the query in the editor.

import * as api from "./api.js";
import { action, announce, fill, h } from "./dom.js";
import { sqlBlock } from "./sql.js";

export function feedbackView(answer, { editor, isEdited, catchUp }, changed) {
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
  const correct = action("button.primary", "Save correction", problems, async () => {
    await give({ correct: true, sql: editor.sql });
    catchUp();
  });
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

const USES = {
  answer: "will answer this question, and guide similar ones.",
  example: "depends on today's date, so it will guide the model, and not be run as it stands.",
  conversation: "is for a follow-up, so it will be used only in this conversation.",
};

function wording({ sql, evidence }, kept) {
  const proviso = evidence && kept?.use === "answer" ? " It needs the same evidence." : "";
  if (kept?.correct) return `Confirmed. This query ${USES[kept.use]}${proviso}`;
  if (kept?.sql) return `Corrected. Your query ${USES[kept.use]}${proviso}`;
  if (kept) return "Marked wrong. Edit the SQL to teach the right query.";
  return sql === null ? "Write the SQL to teach the right query." : "Is this answer right?";
}
