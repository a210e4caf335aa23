// What the key may do and the server keeps. Whatever `.needs-X` is hidden without X.

import * as api from "./api.js";
import { byId } from "./dom.js";
import { holdToKey } from "./key.js";

let me;

export async function learnRights() {
  me = await api.me();
  holdToKey();
  if (me.key) byId("key").title = `Signed in as ${me.key}`;
  const rights = ["ask", "execute", "feedback", "curate", "history"];
  document.body.classList.add(...rights.filter((right) => !may(right)).map((right) => `no-${right}`));
}

export function may(right) {
  if (right === "history") return me.history && (may("ask") || may("feedback"));
  if (right === "schema") return may("ask") || may("execute");
  if (right === "share") return may("curate") && !Object.keys(me.attributes).length;
  return me.can.includes(right) && (me.history || !["feedback", "curate"].includes(right));
}
