// Joins the parts. The page shows one database and at most one answer, whose id is in the URL.

import { answerView } from "./answer.js";
import * as api from "./api.js";
import { askNew, offerFollowUp, startComposer } from "./composer.js";
import { curationView } from "./curation.js";
import { announce, byId, fill, h, latest, report } from "./dom.js";
import { markInHistory, showHistory } from "./history.js";
import { learnRights, may } from "./rights.js";
import { showSchema } from "./schema.js";
import { closeSide } from "./side.js";
import { standing } from "./standing.js";
import { showStarters } from "./starters.js";

const LAST_DATABASE = `marsql database ${location.pathname}`;
const CURATE = "#curate";
const [picker, problem] = ["database", "problem"].map(byId);
const opening = latest();

function pick(database) {
  picker.value = database;
  localStorage.setItem(LAST_DATABASE, database);
  byId("question").placeholder = `Ask about ${database}`;
  showSchema(database);
  showHistory(database);
  showStarters(database, askNew);
}

/** Shows an answer, or with null none. */
function show(answer) {
  opening();
  const changed = () => showHistory(picker.value);
  const replaced = (chosen) => {
    show(chosen);
    changed();
    byId("answer").querySelector("h2").focus();
  };
  const deleted = () => {
    go(null);
    changed();
    announce("The answer was deleted.");
    byId("question").focus();
  };
  fill(problem);
  fill(byId("answer"), answer && answerView(answer, picker.value, { changed, replaced, deleted }));
  byId("answer").hidden = false;
  document.title = answer ? `${answer.question} · marsql` : "marsql";
  offerFollowUp(answer);
  markInHistory(answer?.id);
}

/** The same, as a step that Back undoes. */
function go(answer) {
  const hash = answer ? `#${answer.id}` : "";
  if (hash !== location.hash) history.pushState(null, "", hash || location.pathname);
  show(answer);
}

function showCuration() {
  show(null);
  fill(byId("answer"), curationView(picker.value));
  byId("answer").querySelector("h2").focus();
}

async function followUrl() {
  const id = location.hash.slice(1);
  closeSide();
  if (location.hash === CURATE && may("curate")) return showCuration();
  try {
    const typed = byId("question").value;
    const answer = id ? await api.answer(id, opening()) : null;
    if (answer && answer.database !== picker.value) pick(answer.database);
    show(answer);
    if (byId("question").value === typed) byId("answer").querySelector("h2")?.focus();
  } catch (error) {
    if (error.name !== "AbortError") show(null);
    report(problem, error);
  }
}

function answered(answer) {
  go(answer);
  showHistory(picker.value);
  announce(`Finished. ${standing(answer).label}. ${answer.summary ?? ""}`);
}

async function start() {
  await learnRights();
  const names = (await api.databases()).items.map((database) => database.name);
  if (!names.length) throw new Error("There is no database that you may use.");
  fill(
    picker,
    names.map((name) => h("option", { value: name }, name)),
  );
  const last = localStorage.getItem(LAST_DATABASE);
  pick(names.includes(last) ? last : names[0]);
  byId("curate").hidden = false;
  addEventListener("hashchange", followUrl);
  if (location.hash) await followUrl();
  else byId("question").focus();
}

picker.addEventListener("change", () => {
  pick(picker.value);
  if (location.hash === CURATE) showCuration();
  else go(null);
});
byId("curate").addEventListener("click", () => {
  if (location.hash === CURATE) followUrl();
  else location.hash = CURATE;
});
startComposer({ database: () => picker.value, answered });
start().catch((error) => report(problem, error));
