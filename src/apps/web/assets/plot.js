// Plots, as SVG in the page's own colours.
import { h } from "./dom.js";
import { legend } from "./parts.js";

const [HEIGHT, LEFT, BOTTOM, TOP] = [160, 40, 22, 8];
export const TONES = ["blue", "teal", "violet", "pink", "green", "amber", "red", "grey"];

/**
 * @typedef {{label: string, tone: string, values: (number | null)[]}} Series
 * @typedef {{title: string, xs: number[], series: Series[], width: number, top?: number, bars?: boolean,
 *   x: (value: number) => string, y: (value: number) => string}} Plot
 */

/**
 * The least round number that is no less, and whose half is round too.
 * @param {number} value
 */
function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value || 1));
  return ([1, 2, 3, 4, 6, 8].find((step) => step * unit >= value) ?? 10) * unit;
}

/**
 * Stacked, with a tooltip for each.
 * @param {Plot} plot
 * @param {(x: number) => number} across
 * @param {(y: number) => number} up
 */
function bars({ xs, series, x, y, width: whole }, across, up) {
  const width = Math.min(((whole - LEFT) / xs.length) * 0.72, 40);
  return xs.flatMap((at, index) => {
    let base = 0;
    return series.filter(({ values }) => values[index]).map(({ label, tone, values }) => {
      const amount = values[index] ?? 0;
      base += amount;
      const box = { x: across(at) - width / 2, y: up(base), width, height: up(0) - up(amount) };
      return h("rect", { ...box, rx: 1, style: `--tone: var(--${tone})` }, h("title", {}, `${x(at)}, ${label}: ${y(amount)}`));
    });
  });
}

/**
 * Broken where nothing was measured.
 * @param {Plot} plot
 * @param {(x: number) => number} across
 * @param {(y: number) => number} up
 */
function lines({ xs, series }, across, up) {
  return series.map(({ label, tone, values }) => {
    const moves = values.map((value, index) => {
      if (value === null) return "";
      const point = `${across(xs[index]).toFixed(1)} ${up(value).toFixed(1)}`;
      return (values[index - 1] ?? null) === null ? `M${point}h0.1` : `L${point}`;
    });
    return h("path", { d: moves.join(""), style: `--tone: var(--${tone})` }, h("title", {}, label));
  });
}

/** @param {Plot} plot */
export function plotCard(plot) {
  const { title, xs, series, width } = plot;
  const heights = xs.map((_, index) => {
    const values = series.map((one) => one.values[index] ?? 0);
    return plot.bars ? values.reduce((sum, value) => sum + value, 0) : Math.max(0, ...values);
  });
  const highest = Math.max(0, ...heights);
  const top = plot.top && plot.top >= highest ? plot.top : roundUp(highest);
  const margin = plot.bars ? (width - LEFT) / xs.length / 2 : 0;
  const span = xs[xs.length - 1] - xs[0] || 1;
  /** @param {number} x */
  const across = (x) => LEFT + margin + ((x - xs[0]) / span) * (width - LEFT - 2 * margin);
  /** @param {number} y */
  const up = (y) => HEIGHT - BOTTOM - (y / top) * (HEIGHT - BOTTOM - TOP);
  const levels = [0, top / 2, top].flatMap((level) => [
    h("line", { x1: LEFT, x2: width, y1: up(level), y2: up(level) }),
    h("text", { x: LEFT - 8, y: up(level) + 4, "text-anchor": "end" }, plot.y(level)),
  ]);
  const ticks = ["start", "middle", "end"].map((anchor, index) => {
    const at = xs[Math.round(((xs.length - 1) * index) / 2)];
    return (index !== 1 || (xs.length > 4 && width > 400)) && h("text", { x: across(at), y: HEIGHT - 4, "text-anchor": anchor }, plot.x(at));
  });
  return h("section.card", {},
    h("h2", {}, title),
    h("svg.plot", { viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": `${title}, at most ${plot.y(highest)}` },
      levels, ticks, (plot.bars ? bars : lines)(plot, across, up)),
    series.length > 1 && series.length <= TONES.length && legend(series.map(({ label, tone }) => [label, tone])));
}
