// Bars and lines as inline SVG. Widths are percentages, so that text keeps its size on a phone.

import { fill, h, svg } from "./dom.js";
import { seriesOf } from "./series.js";
import { asShown } from "./values.js";
import { shorten } from "./words.js";

const BAR_PITCH = 32;
const LINE = { top: 18, height: 230, left: 10, right: 98, mostDots: 40 };
const brief = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export function chart(result) {
  const series = seriesOf(result);
  if (!series) return null;
  const { by, measures, times } = series;
  const plot = h("div.plot");

  function draw({ name, values }) {
    const [height, marks] = (times ? line : bars)(series, values);
    const label = `${times ? "Line" : "Bar"} chart of ${name} by ${by}`;
    fill(plot, svg("svg", { role: "img", "aria-label": label, width: "100%", height }, marks));
  }

  const choice = h(
    "select",
    { "aria-label": "Column to chart", onchange: () => draw(measures[choice.selectedIndex]) },
    measures.map(({ name }) => h("option", name)),
  );
  choice.selectedIndex = measures.length - 1;
  draw(measures.at(-1));
  const caption = h("figcaption", measures.length > 1 ? choice : measures[0].name, ` by ${by}`);
  return h("figure.chart", caption, plot);
}

/** Maps `low`…`high` to `from`…`to`. */
const scale = (low, high, from, to) => (value) =>
  from + ((Number(value) - low) / (high - low || 1)) * (to - from);

/** Always with zero, so that lengths can be compared. */
const range = (values) => [Math.min(0, ...values.map(Number)), Math.max(0, ...values.map(Number))];

const tip = (label, value) => svg("title", `${label}: ${asShown(value)}`);

function bars({ labels }, values) {
  const x = scale(...range(values), 0, 100);
  const marks = values.map((value, place) => {
    const y = place * BAR_PITCH + 12;
    const [from, to] = [x(0), x(value)].sort((a, b) => a - b);
    return svg(
      "g",
      tip(labels[place], value),
      svg("text", { y }, shorten(labels[place], 34)),
      value !== null && svg("text.end", { x: "100%", y }, brief.format(value)),
      svg("rect", { x: `${from}%`, y: y + 5, width: `${to - from}%`, height: 8, rx: 2 }),
    );
  });
  return [values.length * BAR_PITCH, marks];
}

function line({ labels, times }, values) {
  const { top, height, left, right, mostDots } = LINE;
  const ticks = roundTicks(...range(values));
  const [first, last] = [Math.min(...times), Math.max(...times)];
  const across = scale(first, last, left, right);
  const x = (place) => `${across(times[place])}%`;
  const y = scale(ticks[0], ticks.at(-1), top + height, top);
  const grid = ticks.map((tick) => [
    svg("line.grid", { x1: `${left}%`, x2: "100%", y1: y(tick), y2: y(tick) }),
    svg("text.end", { x: `${left - 2}%`, y: y(tick) + 4 }, brief.format(tick)),
  ]);
  const r = values.length > mostDots ? 1 : 3;
  const points = values.map((value, place) => {
    if (value === null) return null; // a gap, and not a zero
    const before = values[place - 1] ?? null;
    return [
      before !== null &&
        svg("line", { x1: x(place - 1), y1: y(before), x2: x(place), y2: y(value) }),
      svg("circle", { cx: x(place), cy: y(value), r }, tip(labels[place], value)),
    ];
  });
  const base = top + height + 20;
  const ends = [
    svg("text.start", { x: `${left}%`, y: base }, labels[times.indexOf(first)]),
    svg("text.end", { x: "100%", y: base }, labels[times.indexOf(last)]),
  ];
  return [base + 4, [grid, points, ends]];
}

function roundTicks(low, high) {
  const rough = (high - low || 1) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((times) => times * power >= rough) ?? 10);
  const [from, to] = [Math.floor(low / step), Math.ceil(high / step)];
  return Array.from({ length: to - from + 1 }, (_, place) => (from + place) * step);
}
