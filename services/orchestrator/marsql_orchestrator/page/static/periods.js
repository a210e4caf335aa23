// The time that each row of a result stands for, however the query spells it.

import { asShown, isNumeric } from "./values.js";

const DATE = /^\d{4}(-\d\d(-\d\d([T ]\d\d:\d\d.*)?)?)?$/;
const PACKED = /^((?:19|20)\d\d)[-/]?(0[1-9]|1[012])(?:[-/]?(0[1-9]|[12]\d|3[01]))?$/;
const QUARTER = /^(\d{4})[- ]?Q([1-4])$/i;
const YEAR = /^(1[89]|2[01])\d\d$/;
const MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split(" ");

/** The `columns` that tell the time, with a label and a time for each row; or null. */
export function periodsOf(all) {
  const [columns, labels] = inTwoColumns(all) ?? inOneColumn(all) ?? [];
  return columns ? { columns, labels, times: labels.map(timeOf) } : null;
}

const texts = (column) => column.values.map(asShown);
const named = (all, pattern) => all.find(({ name }) => pattern.test(name));

function inTwoColumns(all) {
  const year = all.find(
    (column) => /year|^yr?$|%Y/i.test(column.name) && texts(column).every((text) => YEAR.test(text)),
  );
  const others = all.filter((column) => column !== year);
  const month = named(others, /month(_?(name|no|num|number))?$|^(m|mo|mon)$|%m|\bmonth\b/i);
  const part = month ?? named(others, /quarter$|^(q|qtr)$/i);
  if (!year || !part) return null;
  const labels = texts(part).map((text, row) => {
    const number = MONTHS.indexOf(text.slice(0, 3).toLowerCase()) + 1 || text.replace(/^q/i, "");
    return `${year.values[row]}-${month ? String(number).padStart(2, "0") : `Q${number}`}`;
  });
  return labels.every((label) => PACKED.test(label) || QUARTER.test(label))
    ? [[year, part], labels]
    : null;
}

/** Numbers such as `202401` count only in the first column: in a later one they are amounts. */
function inOneColumn(all) {
  const column = all.find((each) => !isNumeric(each)) ?? all[0];
  const isTime = (text) =>
    PACKED.test(text) || QUARTER.test(text) || (!isNumeric(column) && DATE.test(text));
  const dashed = (text) => text.match(PACKED)?.slice(1).filter(Boolean).join("-") ?? text;
  return texts(column).every(isTime) ? [[column], texts(column).map(dashed)] : null;
}

function timeOf(label) {
  const [, year, quarter] = label.match(QUARTER) ?? [];
  return year ? Date.UTC(year, 3 * (quarter - 1)) : Date.parse(label);
}
