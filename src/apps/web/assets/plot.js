// Plots. The lines and bars are SVG that stretches to any width. The labels are ordinary text, so
// they keep their size on a phone.
import { h } from "./dom.js";
import { legend } from "./parts.js";

export const TONES = ["blue", "teal", "violet", "pink", "green", "amber", "red", "grey"];

/** @typedef {{label: string, tone: string, values: (number | null)[]}} Series A lone one needs no label. */

/**
 * @typedef {object} Plot
 * @property {string} title
 * @property {number[]} xs
 * @property {Series[]} series each with a value for each of `xs`
 * @property {(x: number) => string} xLabel
 * @property {(y: number) => string} yLabel
 * @property {number} [top] the height of the plot, unless some value is higher
 * @property {boolean} [hasBars] stacked bars, and not lines
 */

/** @typedef {{across: (x: number) => number, up: (y: number) => number}} Scale both in per cent */

/**
 * The least round number that is no less, and whose half is round too.
 * @param {number} value
 */
function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value || 1));
  return ([1, 2, 3, 4, 6, 8].find((step) => step * unit >= value) ?? 10) * unit;
}

/** @param {Plot} plot */
function highestOf({ xs, series, hasBars }) {
  const heights = xs.map((_, index) => {
    const values = series.map((one) => one.values[index] ?? 0);
    return hasBars ? values.reduce((sum, value) => sum + value, 0) : Math.max(0, ...values);
  });
  return Math.max(0, ...heights);
}

/**
 * @param {Plot} plot
 * @param {Scale} scale
 */
function bars({ xs, series, xLabel, yLabel }, { across, up }) {
  const width = Math.min(72 / xs.length, 7);
  const rectangles = [];
  for (const [index, x] of xs.entries()) {
    let height = 0;
    for (const { label, tone, values } of series) {
      const amount = values[index];
      if (!amount) continue;
      height += amount;
      const box = { x: across(x) - width / 2, y: up(height), width, height: up(0) - up(amount) };
      const tooltip = h("title", {}, `${xLabel(x)}, ${label}: ${yLabel(amount)}`);
      rectangles.push(h("rect", { ...box, style: `--tone: var(--${tone})` }, tooltip));
    }
  }
  return rectangles;
}

/**
 * A line is broken where nothing was measured, and a value with no neighbour is a dot.
 * @param {Plot} plot
 * @param {Scale} scale
 */
function lines({ xs, series }, { across, up }) {
  return series.flatMap(({ label, tone, values }) => {
    let line = "";
    let dots = "";
    for (const [index, value] of values.entries()) {
      if (value === null) continue;
      const point = `${across(xs[index]).toFixed(2)} ${up(value).toFixed(2)}`;
      const follows = (values[index - 1] ?? null) !== null;
      line += `${follows ? "L" : "M"}${point}`;
      if (!follows && (values[index + 1] ?? null) === null) dots += `M${point}h0.01`;
    }
    const style = `--tone: var(--${tone})`;
    return [
      h("path", { d: line, style }, h("title", {}, label)),
      h("path.dots", { d: dots, style }),
    ];
  });
}

/** @param {Plot} plot */
export function plotCard(plot) {
  const { title, xs, series, xLabel, yLabel } = plot;
  const highest = highestOf(plot);
  const top = plot.top && plot.top >= highest ? plot.top : roundUp(highest);
  const [first, last] = [xs[0], xs[xs.length - 1]];
  const margin = plot.hasBars ? 50 / xs.length : 0;
  /** @type {Scale} */
  const scale = {
    across: (x) => margin + ((x - first) / (last - first || 1)) * (100 - 2 * margin),
    up: (y) => 100 - (100 * y) / top,
  };

  const levels = [top, top / 2, 0];
  const drawing = h(
    "svg",
    {
      viewBox: "0 0 100 100",
      preserveAspectRatio: "none",
      role: "img",
      "aria-label": `${title}, at most ${yLabel(highest)}`,
    },
    levels.map((level) => h("line", { x1: 0, x2: 100, y1: scale.up(level), y2: scale.up(level) })),
    plot.hasBars ? bars(plot, scale) : lines(plot, scale),
  );
  const hasLegend = series.length <= TONES.length && series.some(({ label }) => label !== "");
  return h(
    "section.card",
    {},
    h("h2", {}, title),
    h(
      "div.plot",
      {},
      h(
        "div.y-labels",
        {},
        levels.map((level) => h("span", {}, yLabel(level))),
      ),
      drawing,
      h(
        "div.x-labels",
        {},
        [...new Set([first, last])].map((x) => h("span", {}, xLabel(x))),
      ),
    ),
    hasLegend && legend(series.map(({ label, tone }) => [label, tone])),
  );
}
