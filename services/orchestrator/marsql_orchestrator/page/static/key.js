// The API key: kept for this tab, or on this device if the user says so.

import { byId } from "./dom.js";

const NAME = `marsql key ${location.pathname}`;
/** When someone last signed out. A tab's own key holds only if it was given since then. */
const SIGNED_OUT = `marsql signed out ${location.pathname}`;
const [button, dialog, secret] = ["key", "key-dialog", "key-secret"].map(byId);
let asking = null;
let shownFor;

export function currentKey() {
  const signedOut = localStorage.getItem(SIGNED_OUT);
  if (signedOut && signedOut !== sessionStorage.getItem(SIGNED_OUT)) {
    sessionStorage.removeItem(NAME);
    sessionStorage.setItem(SIGNED_OUT, signedOut);
  }
  return sessionStorage.getItem(NAME) ?? localStorage.getItem(NAME);
}

/** From now on the page shows what this key may see, and starts afresh if the key changes. */
export function holdToKey() {
  shownFor = currentKey();
}

/** After a 401. Resolves to whether to try again; calls that are refused together ask once. */
export function askForKey() {
  const reason = currentKey() ? "That key was not accepted." : "This server needs a key.";
  asking ??= openDialog(reason).finally(() => (asking = null));
  return asking;
}

async function openDialog(reason) {
  byId("key-reason").textContent = reason;
  byId("sign-out").hidden = !currentKey();
  button.hidden = false;
  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((closed) => dialog.addEventListener("close", closed, { once: true }));
  const [choice, key] = [dialog.returnValue, secret.value.trim()];
  secret.value = "";
  if (!choice) return false;
  currentKey(); // takes note of a sign-out in another tab while the dialog was open
  sessionStorage.removeItem(NAME);
  localStorage.removeItem(NAME);
  const storage = byId("key-remember").checked ? localStorage : sessionStorage;
  if (choice === "use") storage.setItem(NAME, key);
  else localStorage.setItem(SIGNED_OUT, Date.now());
  return !clearIfKeyChanged();
}

/** Another key has other databases and another history, so nothing on the page may stay. */
function clearIfKeyChanged() {
  if (shownFor === undefined || currentKey() === shownFor) return false;
  shownFor = undefined;
  document.body.hidden = true;
  history.replaceState(null, "", location.pathname);
  location.reload();
  return true;
}

button.hidden = !currentKey();
button.addEventListener("click", async () => {
  if (await openDialog("A key has its own databases and history.")) location.reload();
});
// A tab that was asleep, or is brought back by Back, has missed the storage event.
for (const event of ["storage", "pageshow", "visibilitychange"]) {
  addEventListener(event, clearIfKeyChanged);
}
