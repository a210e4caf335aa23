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
  const axis = periodsOf(all.filter(mayTellTime)) ?? categoriesOf(all);
  const measures = all.filter((column) => isMeasure(column) && !axis?.columns.includes(column));
  if (!axis || !measures.length || new Set(axis.labels).size < rows.length) return null;
  const by = axis.columns.map((column) => column.name).join(" and ");
  const { labels, times } = axis;
  // Times that are ranked by something else are bars.
  const isRanked = measures.some(({ values }) => isInOrder(values.map(Number)));
  if (rows.length > 2 && times?.every(Number.isFinite) && (isInOrder(times) || !isRanked))
    return inOrderOfTime({ by, labels, times, measures });
  return rows.length <= MOST_BARS ? { by, labels, times: null, measures } : null;
}

function inOrderOfTime({ by, labels, times, measures }) {
  const places = [...times.keys()].sort((one, other) => times[one] - times[other]);
  const sorted = (values) => places.map((place) => values[place]);
  return {
    by,
    labels: sorted(labels),
    times: sorted(times),
    measures: measures.map((measure) => ({ ...measure, values: sorted(measure.values) })),
  };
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

/** `date_key` and `month_id` do, and `order_id` does not. */
const mayTellTime = (column) => !isIdentifier(column) || /date|month|period/i.test(column.name);

function isInOrder(values) {
  const steps = values.slice(1).map((value, place) => value - values[place]);
  return steps.every((step) => step >= 0) || steps.every((step) => step <= 0);
}
