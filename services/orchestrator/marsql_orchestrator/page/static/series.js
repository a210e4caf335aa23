// Whether a result suits a chart, and which.

import { periodsOf } from "./periods.js";
import { asShown, isNumeric } from "./values.js";

const MOST_BARS = 100;
const IDENTIFIER = /(^|[_ .])(id|key|code|zip)$/i;
const PERIOD = /(^|_)(year|quarter|month|week|day|hour)$/i;

/** One label for each row and the columns that measure it, or null. `times` calls for a line. */
export function seriesOf({ columns, rows, truncated }) {
  if (truncated || rows.length < 2) return null;
  const all = columns.map((column, place) => ({
    ...column,
    values: rows.map((row) => row[place]),
  }));
  const axis = periodsOf(all) ?? categoriesOf(all);
  const measures = all.filter((column) => isMeasure(column) && !axis?.columns.includes(column));
  if (!axis || !measures.length || new Set(axis.labels).size < rows.length) return null;
  const by = axis.columns.map((column) => column.name).join(" and ");
  const times = rows.length > 2 && isInOrder(axis.times ?? []) ? axis.times : null;
  return times || rows.length <= MOST_BARS ? { by, labels: axis.labels, times, measures } : null;
}

function categoriesOf(all) {
  const others = all.filter((column) => !isMeasure(column));
  const label = others.find((column) => !isIdentifier(column)) ?? others[0];
  if (!label) return null;
  const times = PERIOD.test(label.name) ? label.values.map((value) => Number(value ?? NaN)) : null;
  return { columns: [label], labels: label.values.map(asShown), times };
}

const isIdentifier = ({ name }) => IDENTIFIER.test(name) || /[a-z]I[dD]$/.test(name);

const isMeasure = (column) =>
  isNumeric(column) &&
  !isIdentifier(column) &&
  !PERIOD.test(column.name) &&
  column.values.some((value) => value !== null) &&
  column.values.every((value) => Number.isFinite(Number(value)));

/** Times that are ranked by something else are bars. */
function isInOrder(times) {
  const steps = times.slice(1).map((time, place) => time - times[place]);
  return steps.length > 0 && (steps.every((step) => step > 0) || steps.every((step) => step < 0));
}
