// The side panel: its two tabs, and on a narrow screen the button that shows it.

import { byId } from "./dom.js";

const browse = byId("browse");
const tabs = [...byId("side").querySelectorAll("[role=tab]")];

export function closeSide() {
  browse.ariaExpanded = "false";
}

function select(chosen) {
  for (const tab of tabs) {
    tab.ariaSelected = String(tab === chosen);
    tab.tabIndex = tab === chosen ? 0 : -1;
    byId(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
  }
  chosen.focus();
}

for (const [place, tab] of tabs.entries()) {
  tab.addEventListener("click", () => select(tab));
  tab.addEventListener("keydown", ({ key }) => {
    if (key === "ArrowLeft" || key === "ArrowRight") select(tabs[1 - place]);
  });
}
browse.addEventListener("click", () => {
  browse.ariaExpanded = String(browse.ariaExpanded !== "true");
});
// A link to the answer that is already shown changes no URL, and must uncover it too.
byId("side").addEventListener("click", ({ target }) => target.closest("a") && closeSide());
