// The API key: kept for this tab, or on this device if the user says so.

import { byId } from "./dom.js";

const NAME = `marsql key ${location.pathname}`;
const [button, dialog, secret] = ["key", "key-dialog", "key-secret"].map(byId);
let asking = null;

export const currentKey = () => sessionStorage.getItem(NAME) ?? localStorage.getItem(NAME);

/** After a 401. Resolves to whether to try again; calls that are refused together ask once. */
export function askForKey() {
  const reason = currentKey() ? "That key was not accepted." : "This server needs a key.";
  asking ??= openDialog(reason).finally(() => (asking = null));
  return asking;
}

async function openDialog(reason) {
  byId("key-reason").textContent = reason;
  byId("key-forget").hidden = !currentKey();
  button.hidden = false;
  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((closed) => dialog.addEventListener("close", closed, { once: true }));
  const [choice, key] = [dialog.returnValue, secret.value.trim()];
  secret.value = "";
  if (!choice) return false;
  sessionStorage.removeItem(NAME);
  localStorage.removeItem(NAME);
  const storage = byId("key-remember").checked ? localStorage : sessionStorage;
  if (choice === "use") storage.setItem(NAME, key);
  return true;
}

button.hidden = !currentKey();
button.addEventListener("click", async () => {
  // Another key has other databases and another history, so nothing on the page may stay.
  if (await openDialog("A key has its own databases and history."))
    location.assign(location.pathname);
});
