// Each GPU's running and planned jobs.
import { ask } from "./api.js";
import { h } from "./dom.js";
import { choice, clock, counted, filterBox, legend, linkTo, pager } from "./parts.js";

/**
 * @typedef {{job: string, name: string, user: string, planned: boolean, start: string, end: ?string}} Stay
 * @typedef {{node: string, gpu: number, model: string, available: boolean, jobs: Stay[]}} Lane
 * @typedef {{name: string, nodes: string[], start: string, end: string}} Reservation
 */

const HOUR = 3_600_000;
const LANES_IN_PAGE = 128;
const SPANS = [1, 6, 24, 72, 168];
const PAST = 0.08; // of the width

/**
 * The shortest span that shows every planned start, and the end of most jobs.
 * @param {Lane[]} lanes
 * @param {number} now
 */
function fittingSpan(lanes, now) {
  const stays = lanes.flatMap((lane) => lane.jobs);
  const ends = stays.flatMap(({ end }) => (end ? [Date.parse(end)] : [])).sort((a, b) => a - b);
  const starts = stays.map(({ start }) => Date.parse(start));
  const last = starts.reduce((a, b) => Math.max(a, b), ends[Math.floor(ends.length * 0.75)] ?? now);
  return SPANS.find((hours) => now + hours * HOUR > last) ?? SPANS[SPANS.length - 1];
}

/**
 * @param {number} now
 * @param {number} hours
 * @param {(time: number) => number} across
 */
function ticks(now, hours, across) {
  const step = Math.min(hours / 6, 24) * HOUR;
  const midnight = new Date(now).setHours(0, 0, 0, 0);
  const marks = [h("span.now", { style: `left: ${across(now)}%` }, "now")];
  for (let at = midnight + Math.ceil((now - midnight) / step) * step; across(at) < 96; at += step) {
    const [time, day] = clock(at).split(", ").reverse();
    if (across(at) - across(now) > 4) marks.push(h("span", { style: `left: ${across(at)}%` }, time === "00:00" ? day : time));
  }
  return h("div.lane", {}, h("span"), h("div.ticks", {}, marks));
}

/** @type {import("./parts.js").View} */
export const timeline = {
  title: "Timeline",
  live: true,
  async render({ me, choices }) {
    /** @type {{now: string, unplanned: number, lanes: Lane[], reservations: Reservation[]}} */
    const plan = await ask("timeline");
    const now = Date.parse(plan.now);
    const hours = Number(choices.span) || fittingSpan(plan.lanes, now);
    /** @param {number} time */
    const across = (time) => 100 * (PAST + ((1 - PAST) * (time - now)) / (hours * HOUR));
    /** @param {{start: string, end: ?string}} stay */
    const place = ({ start, end }) => {
      const left = Math.max(across(Date.parse(start)), 0);
      const right = end ? Math.min(across(Date.parse(end)), 101) : 101;
      return `left: ${left.toFixed(2)}%; width: ${Math.max(right - left, 0).toFixed(2)}%`;
    };
    /** @param {Stay} stay */
    const block = (stay) => {
      const time = `${clock(stay.start)} to ${stay.end ? clock(stay.end) : "no limit"}`;
      const title = `${stay.planned ? "Planned: job" : "Job"} ${stay.job}, ${stay.name}, of ${stay.user}; ${time}`;
      return across(Date.parse(stay.start)) < 100 &&
        h(`a.stay.${stay.user === me.user ? "own" : ""}.${stay.planned ? "planned" : ""}`,
          { href: linkTo(stay.job), style: place(stay), title, "data-stop": true }, `${stay.name} · ${stay.user}`);
    };
    const wanted = (choices.q ?? "").toLowerCase().trim();
    const lanes = plan.lanes.filter((lane) =>
      [lane.node, lane.model, ...lane.jobs.flatMap((stay) => [stay.user, stay.name])].join(" ").toLowerCase().includes(wanted));
    const page = Number(choices.page ?? 0);
    const rows = lanes.slice(page * LANES_IN_PAGE, (page + 1) * LANES_IN_PAGE).map((lane, index, all) => {
      const first = all[index - 1]?.node !== lane.node;
      const reserved = plan.reservations.filter(({ nodes }) => nodes.length === 0 || nodes.includes(lane.node));
      return h(`div.lane.${first ? "first" : ""}`, {},
        h("span.label", { title: lane.model }, h("b", {}, first && lane.node), h("span.muted", {}, lane.gpu)),
        h(`div.track.${lane.available ? "" : "out"}`, {},
          reserved.map((one) => h("span.stay.reserved", { style: place(one), title: `Reserved: ${one.name}` })),
          lane.jobs.map(block)));
    });
    /** @type {[string, string][]} */
    const spans = SPANS.map((span) => [`${span}`, span < 48 ? counted(span, "hour") : counted(span / 24, "day")]);
    return [
      h("div.bar", {}, h("h1", {}, "Timeline"), filterBox("Node, model, user or job", choices),
        choice("span", "How far ahead", choices.span ?? "", [["", "Fit"], ...spans]),
        legend([["yours", "violet"], ["others'", "blue"]])),
      h("section.card.flush", {}, rows.length === 0
        ? h("p.empty", {}, "There is no GPU to show.")
        : h("div.timeline", { style: `--now: ${100 * PAST}%` }, ticks(now, hours, across), rows)),
      h("p.muted", {}, "Dashed jobs are planned, as if every job ran to its time limit, so they may start sooner. ",
        plan.unplanned > 0 && h("a", { href: "#/queue" }, `${counted(plan.unplanned, "more job")} waiting, with no place yet.`)),
      pager(page, LANES_IN_PAGE, lanes.length),
    ];
  },
};
