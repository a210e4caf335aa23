// Opening an answer's question and SQL to colleagues, and closing it again.

import * as api from "./api.js";
import { action, announce, fill, h } from "./dom.js";

const EFFECT =
  "Any key that may read this database can open this address. It shows the question and the " +
  "SQL, run on the reader's own rows, and none of yours.";

export function sharing({ id, shared }, problems) {
  const link = h("div.sharing");
  const button = action("button.quiet.needs-history", "", problems, async () => {
    await api.share(id, !shared);
    shared = !shared;
    draw();
    link.querySelector("input")?.select();
    announce(shared ? "Shared." : "No longer shared.");
  });

  function draw() {
    const value = new URL(`#${id}`, location.href);
    const address = h("input", { "aria-label": "Address to share", readonly: "", value });
    button.textContent = shared ? "Stop sharing" : "Share";
    fill(link, shared && [address, h("p.muted", EFFECT)]);
  }

  draw();
  return { button, link };
}
