// The time that each row of a result stands for, however the query spells it.

import { asShown, isNumeric } from "./values.js";

const DATE = /^\d{4}(-\d\d(-\d\d([T ]\d\d:\d\d.*)?)?)?$/;
const PACKED = /^((?:19|20)\d\d)[-/]?(0[1-9]|1[012])(?:[-/]?(0[1-9]|[12]\d|3[01]))?$/;
const QUARTER = /^(\d{4})[- ]?Q([1-4])$/i;
const YEAR = /^(1[89]|2[01])\d\d$/;
const NAME = /month|period|date|day|^y+_?m+(d+)?$/i;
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

/** A number such as `202401` could be an amount, unless its column is first or is named so. */
function inOneColumn(all) {
  const numbers = all.filter((each, place) => isNumeric(each) && (!place || NAME.test(each.name)));
  const label = all.find((each) => !isNumeric(each));
  const isTime = (column) =>
    texts(column).every(
      (text) => PACKED.test(text) || QUARTER.test(text) || (column === label && DATE.test(text)),
    );
  const dashed = (text) => text.match(PACKED)?.slice(1).filter(Boolean).join("-") ?? text;
  const column = (label ? [label] : numbers).find(isTime);
  return column ? [[column], texts(column).map(dashed)] : null;
}

function timeOf(label) {
  const [, year, quarter] = label.match(QUARTER) ?? [];
  return year ? Date.UTC(year, 3 * (quarter - 1)) : Date.parse(label);
}
