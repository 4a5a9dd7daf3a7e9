// Each GPU's running and planned jobs, against time.
import { h } from "./dom.js";
import { clock, counted, day, describeReservation, percent, timeOfDay } from "./format.js";
import { choice, filterBox, fitsFilter, legend, nodeLink, pager } from "./parts.js";
import { linkTo, pageNumber } from "./view.js";

/** @import {Booking, Lane, Reservation} from "./types.js" */

const HOUR_MS = 3_600_000;
const LANES_IN_PAGE = 128;
const SPANS_IN_HOURS = [1, 6, 24, 72, 168];
/** The part of the width that shows the past. */
const PAST = 0.08;

/** Turns times into per cent of a lane's width. */
class Scale {
  /**
   * @param {number} now
   * @param {number} hours
   */
  constructor(now, hours) {
    this.now = now;
    this.hours = hours;
  }

  /** @param {number} time */
  across(time) {
    return 100 * (PAST + ((1 - PAST) * (time - this.now)) / (this.hours * HOUR_MS));
  }

  /** @param {{start: string}} span */
  shows({ start }) {
    return this.across(Date.parse(start)) < 100;
  }

  /** @param {{start: string, end: ?string}} span */
  styleOf({ start, end }) {
    const left = Math.max(this.across(Date.parse(start)), 0);
    const right = end ? Math.min(this.across(Date.parse(end)), 101) : 101;
    return `left: ${left.toFixed(2)}%; width: ${Math.max(right - left, 0).toFixed(2)}%`;
  }
}

/**
 * The shortest span that shows every planned start with room to spare, and the end of most jobs.
 * @param {Lane[]} lanes
 * @param {number} now
 */
function fittingHours(lanes, now) {
  const bookings = lanes.flatMap((lane) => lane.jobs);
  const ends = bookings.flatMap(({ end }) => (end ? [Date.parse(end)] : [])).sort((a, b) => a - b);
  const mostEnded = ends[Math.floor(ends.length * 0.75)] ?? now;
  const last = bookings.reduce(
    (latest, { start }) => Math.max(latest, Date.parse(start)),
    mostEnded,
  );
  return (
    SPANS_IN_HOURS.find((hours) => now + 0.9 * hours * HOUR_MS > last) ??
    Math.max(...SPANS_IN_HOURS)
  );
}

/** @param {Scale} scale */
function ticks(scale) {
  const { now } = scale;
  const step = Math.min(scale.hours / 6, 24) * HOUR_MS;
  const midnight = new Date(now).setHours(0, 0, 0, 0);
  const marks = [h("span.now", { style: `left: ${100 * PAST}%` }, "now")];
  const first = midnight + Math.ceil((now - midnight) / step) * step;
  for (let at = first; scale.across(at) < 96; at += step) {
    if (scale.across(at) - scale.across(now) < 6) continue;
    const text = timeOfDay(at) === "00:00" ? day(at) : timeOfDay(at);
    marks.push(h("span", { style: `left: ${scale.across(at).toFixed(2)}%` }, text));
  }
  return h("div.lane", {}, h("span"), h("div.ticks", {}, marks));
}

/**
 * Jobs that share a card at the same time go on tracks of their own, one below the other.
 * @param {Booking[]} bookings
 */
function intoTracks(bookings) {
  /** @type {Booking[][]} */
  const tracks = [[]];
  const endsBefore = (/** @type {Booking} */ one, /** @type {Booking} */ next) =>
    one.end !== null && Date.parse(one.end) <= Date.parse(next.start) + 60_000;
  for (const booking of bookings.toSorted((a, b) => Date.parse(a.start) - Date.parse(b.start))) {
    const track = tracks.find(
      (own) => own.length === 0 || endsBefore(own[own.length - 1], booking),
    );
    if (track) track.push(booking);
    else tracks.push([booking]);
  }
  return tracks;
}

/**
 * @param {Booking} booking
 * @param {Scale} scale
 * @param {string} me
 */
function bookingBlock(booking, scale, me) {
  const { job, name, user, planned, fraction } = booking;
  const time = `${clock(booking.start)} to ${booking.end ? clock(booking.end) : "no limit"}`;
  const share = fraction < 1 ? `, with ${percent(fraction)} of the card` : "";
  const attributes = {
    href: linkTo("job", job),
    style: scale.styleOf(booking),
    title: `${planned ? "Planned: job" : "Job"} ${job}, ${name}, of ${user}${share}; ${time}`,
    "data-stop": true,
  };
  const task = job.includes("_") ? ` [${job.split("_")[1]}]` : "";
  return h(
    `a.booking.${user === me ? "own" : ""}.${planned ? "planned" : ""}`,
    attributes,
    `${name}${task} · ${user}`,
  );
}

/**
 * @param {Reservation} reservation
 * @param {Scale} scale
 * @param {boolean} hasLabel
 */
function reservationBlock(reservation, scale, hasLabel) {
  const title = describeReservation(
    reservation,
    `from ${clock(reservation.start)} to ${clock(reservation.end)}`,
  );
  return h(
    "span.booking.reserved",
    { style: scale.styleOf(reservation), title },
    hasLabel && title,
  );
}

/**
 * @param {Lane} lane
 * @param {{isFirst: boolean, scale: Scale, reservations: Reservation[], me: string}} setting
 */
function laneRow(lane, { isFirst, scale, reservations, me }) {
  const reserved = reservations.filter((one) => scale.shows(one) && one.nodes.includes(lane.node));
  const tracks = intoTracks(lane.jobs.filter((booking) => scale.shows(booking))).map(
    (bookings, index) =>
      h(
        `div.track.${lane.available ? "" : "out"}`,
        {},
        reserved.map((one) => reservationBlock(one, scale, isFirst && index === 0)),
        bookings.map((booking) => bookingBlock(booking, scale, me)),
      ),
  );
  const label = h(
    "span.label",
    { title: lane.model },
    h("b", {}, isFirst && nodeLink(lane.node)),
    h("span.muted", {}, lane.gpu),
  );
  return h(`div.lane.${isFirst ? "first" : ""}`, {}, label, h("div.tracks", {}, tracks));
}

/** @param {Record<string, string>} choices */
function toolbar(choices) {
  /** @type {[string, string][]} */
  const spans = SPANS_IN_HOURS.map((hours) => [
    `${hours}`,
    hours < 48 ? counted(hours, "hour") : counted(hours / 24, "day"),
  ]);
  return h(
    "div.bar",
    {},
    h("h1", {}, "Timeline"),
    filterBox("Node, model, user or job", choices),
    choice("span", "How far ahead", choices.span ?? "", [["", "Fit"], ...spans]),
    legend([
      ["yours", "violet"],
      ["others'", "blue"],
    ]),
  );
}

/** @param {number} unplanned */
function footnote(unplanned) {
  const others = `${counted(unplanned, "more job")} waiting for GPUs, with no place yet.`;
  return h(
    "p.muted",
    {},
    "Dashed jobs are planned, as if every job ran to its time limit, so they may start sooner. ",
    unplanned > 0 && h("a", { href: linkTo("queue", "", { which: "pending" }) }, others),
  );
}

/** @type {import("./view.js").View} */
export const timeline = {
  title: "Timeline",

  topics: () => ({ timeline: true }),

  render({ me, choices, live }) {
    const lanes = [...live.timeline.values()]
      .flatMap((node) => node.lanes)
      .filter(({ node, model, jobs }) =>
        fitsFilter(choices, [
          node,
          model,
          ...jobs.flatMap(({ job, name, user }) => [job, name, user]),
        ]),
      );
    const page = pageNumber(choices);
    const shown = lanes.slice(page * LANES_IN_PAGE, (page + 1) * LANES_IN_PAGE);
    const chosenHours = SPANS_IN_HOURS.find((hours) => `${hours}` === choices.span);
    const scale = new Scale(live.now, chosenHours ?? fittingHours(shown, live.now));

    const { reservations } = live.site;
    const rows = shown.map((lane, index) => {
      const isFirst = shown[index - 1]?.node !== lane.node;
      return laneRow(lane, { isFirst, scale, reservations, me: me.user });
    });
    const chart = h("div.timeline", { style: `--now: ${100 * PAST}%` }, ticks(scale), rows);
    return [
      toolbar(choices),
      h(
        "section.card.flush.scrolls",
        {},
        rows.length > 0 ? chart : h("p.empty", {}, "There is no GPU to show."),
      ),
      footnote(live.unplanned),
      pager(page, LANES_IN_PAGE, lanes.length),
    ];
  },
};
