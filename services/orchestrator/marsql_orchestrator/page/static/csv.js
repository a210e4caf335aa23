// A Result as RFC 4180 CSV that is safe to open in a spreadsheet.

import { h } from "./dom.js";
import { asText } from "./values.js";

const FORMULA = /^[\s\0]*[=+\-@＝＋－＠]|^[\t\r\n]/;
const NEGATIVE_NUMBER = /^-\d+(\.\d+)?(e[+-]?\d+)?$/i;
const BYTE_ORDER_MARK = "\ufeff"; // or Excel does not read it as UTF-8

function field(value) {
  if (value === null) return "";
  let text = asText(value);
  if (FORMULA.test(text) && !NEGATIVE_NUMBER.test(text)) text = `'${text}`;
  return /^$|[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** Readers skip a blank line, so a lone NULL is written as an empty string. */
const line = (values) => `${values.map(field).join(",") || '""'}\r\n`;

export function saveCsv(name, { columns, rows }) {
  const text = [columns.map((column) => column.name), ...rows].map(line).join("");
  const href = URL.createObjectURL(new Blob([BYTE_ORDER_MARK, text], { type: "text/csv" }));
  h("a", { href, download: `${name}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
