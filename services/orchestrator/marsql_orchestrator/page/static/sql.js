// SQL in colour, to read or to edit.

import { fill, h } from "./dom.js";

const KEYWORDS =
  `select distinct from where group order by having limit offset join inner left right
  full outer cross on using as and or not in is null like between exists case when then else end
  with recursive union all intersect except asc desc over partition cast values`.split(/\s+/);
const TOKEN = /(--.*|\/\*[^]*?(?:\*\/|$))|('[^']*'?|\b\d+(?:\.\d+)?\b)|"[^"]*"?|`[^`]*`?|\w+|[^]/g;

function coloured(sql) {
  const parts = [""];
  for (const [text, comment, literal] of sql.matchAll(TOKEN)) {
    const keyword = KEYWORDS.includes(text.toLowerCase());
    const kind = (comment && "comment") || (literal && "literal") || (keyword && "keyword");
    if (kind) parts.push(h(`span.${kind}`, text), "");
    else parts[parts.length - 1] += text;
  }
  return parts;
}

export const sqlBlock = (sql) => h("pre.sql", coloured(sql));

/** A plain textarea, with clear letters, over a coloured copy that also gives it its height. */
export function sqlEditor(sql) {
  const copy = h("pre.sql", { "aria-hidden": true });
  const input = h("textarea.sql", {
    "aria-label": "SQL query",
    placeholder: "SELECT …",
    rows: 1,
    spellcheck: false,
    autocapitalize: "off",
    autocorrect: "off",
  });
  const paint = () => fill(copy, coloured(`${input.value}\n`));
  input.value = sql;
  input.addEventListener("input", paint);
  paint();
  return {
    element: h("div.editor", copy, input),
    get sql() {
      return input.value.trim();
    },
    write(text) {
      input.value = text;
      input.dispatchEvent(new Event("input"));
      input.focus();
    },
    onEdit: (listener) => input.addEventListener("input", listener),
    onRun: (listener) =>
      input.addEventListener("keydown", (event) => {
        if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) listener();
      }),
  };
}
