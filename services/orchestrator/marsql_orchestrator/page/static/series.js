// Whether a result suits a chart, and which.

import { asShown, isNumeric } from "./values.js";

const MOST_BARS = 24;
const IDENTIFIER = /(^|[_ .])(id|key|code|zip)$/i;
const PERIOD = /(^|_)(year|quarter|month|week|day|hour)$/i;
const DATE = /^\d{4}(-\d\d(-\d\d([T ]\d\d:\d\d.*)?)?)?$/;

/** One label for each row and the columns that measure it, or null. `times` calls for a line. */
export function seriesOf({ columns, rows, truncated }) {
  if (truncated || rows.length < 2) return null;
  const all = columns.map((column, place) => ({
    ...column,
    values: rows.map((row) => row[place]),
  }));
  const measures = all.filter(isMeasure);
  const others = all.filter((column) => !measures.includes(column));
  const label = others.find((column) => !isIdentifier(column)) ?? others[0];
  if (!label || !measures.length) return null;
  const labels = label.values.map(asShown);
  if (new Set(labels).size < rows.length) return null;
  const times = rows.length > 2 ? timesOf(label, labels) : null;
  return times || rows.length <= MOST_BARS ? { by: label.name, labels, times, measures } : null;
}

const isIdentifier = ({ name }) => IDENTIFIER.test(name) || /[a-z]I[dD]$/.test(name);

const isMeasure = (column) =>
  isNumeric(column) &&
  !isIdentifier(column) &&
  !PERIOD.test(column.name) &&
  column.values.some((value) => value !== null) &&
  column.values.every((value) => Number.isFinite(Number(value)));

/** Only where the rows are in order of time: dates that are ranked by something else are bars. */
function timesOf(column, labels) {
  const dated = !isNumeric(column) && labels.every((label) => DATE.test(label));
  if (!dated && !PERIOD.test(column.name)) return null;
  const times = labels.map((label) => (dated ? Date.parse(label) : Number(label)));
  const steps = times.slice(1).map((time, place) => time - times[place]);
  return steps.every((step) => step > 0) || steps.every((step) => step < 0) ? times : null;
}
