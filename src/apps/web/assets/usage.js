// Who has used what, how much of it stood idle, and where that leaves each in the fair share.
import { ask } from "./api.js";
import { h } from "./dom.js";
import { answerCard, choice, counted, meter, table } from "./parts.js";
import { plotCard, TONES } from "./plot.js";

/**
 * @typedef {{day: string, user: string, jobs: number, gpu_hours: number, idle_gpu_hours: number,
 *   cpu_hours: number, billed: number}} Charge
 * @typedef {{account: string, user: string, depth: number, share: number, used_share: number, factor: number}} Share
 * @typedef {{first_day: string, days: number, usage: Charge[], shares: Share[],
 *   share_history: {day: string, user: string, used_share: number}[]}} Usage
 */

const DAY = 86_400_000;
const MOST_USERS_PLOTTED = 6;

/** @param {number} amount */
const figure = (amount) => amount.toLocaleString("en", { maximumFractionDigits: amount < 1 ? 2 : amount < 10 ? 1 : 0 });
/** @param {number} part */
const percent = (part) => `${Math.round(100 * part)}%`;

/**
 * @param {Charge[]} charges
 * @param {"jobs" | "gpu_hours" | "idle_gpu_hours" | "cpu_hours" | "billed"} key
 */
const sum = (charges, key) => charges.reduce((total, charge) => total + charge[key], 0);

/**
 * @param {Charge[]} charges
 * @param {"day" | "user"} key
 */
function grouped(charges, key) {
  /** @type {Map<string, Charge[]>} */
  const groups = new Map();
  for (const charge of charges) groups.get(charge[key])?.push(charge) ?? groups.set(charge[key], [charge]);
  return groups;
}

/**
 * @param {Usage} books
 * @param {string[]} users
 */
function plots(books, users) {
  const xs = Array.from({ length: books.days }, (_, index) => Date.parse(books.first_day) + index * DAY);
  const days = xs.map((at) => new Date(at).toISOString().slice(0, 10));
  const axis = { xs, width: 600, x: (/** @type {number} */ at) => new Date(at).toLocaleDateString("en-GB", { day: "numeric", month: "short", timeZone: "UTC" }) };
  const byDay = grouped(books.usage, "day");
  const idle = days.map((day) => sum(byDay.get(day) ?? [], "idle_gpu_hours"));
  const busy = days.map((day, index) => sum(byDay.get(day) ?? [], "gpu_hours") - idle[index]);
  const shares = new Map(books.share_history.map((one) => [`${one.day} ${one.user}`, one.used_share]));
  const series = users.slice(0, MOST_USERS_PLOTTED).map((user, index) => ({
    label: user,
    tone: TONES[index],
    values: days.map((day) => shares.get(`${day} ${user}`) ?? null),
  }));
  return h("div.plots", {},
    plotCard({ ...axis, title: "GPU-hours each day", bars: true, y: figure,
      series: [{ label: "in use", tone: "blue", values: busy }, { label: "held idle", tone: "gold", values: idle }] }),
    plotCard({ ...axis, title: "Share of recent use", series, y: percent }));
}

/** @param {[string, Charge[]][]} users */
function userTable(users) {
  return table(["User", "#Jobs", "#GPU-hours", "#Idle", "Idle share", "#CPU-hours"], users.map(([user, charges]) => {
    const [all, idle] = [sum(charges, "gpu_hours"), sum(charges, "idle_gpu_hours")];
    return h("tr", {}, h("td", {}, user), [sum(charges, "jobs"), all, idle].map((amount) => h("td.number", {}, figure(amount))),
      h("td.tight", {}, all > 0 && [meter((100 * idle) / all, "idle"), ` ${percent(idle / all)}`]), h("td.number", {}, figure(sum(charges, "cpu_hours"))));
  }));
}

/** @param {Share[]} shares */
function shareTable(shares) {
  return table(["Fair share", "#Entitled to", "#Has used", "Priority"], shares.map((line) =>
    h("tr", {}, h("td", { style: `padding-left: ${12 + 16 * line.depth}px` }, line.user || h("b", {}, line.account || "no account")),
      h("td.number", {}, percent(line.share)), h("td.number", {}, percent(line.used_share)),
      h("td.tight", {}, meter(100 * line.factor), ` ${line.factor.toFixed(2)}`))));
}

/** @type {import("./parts.js").View} */
export const usage = {
  title: "Usage",
  live: true,
  async render({ me, choices }) {
    /** @type {Usage} */
    const books = await ask("usage", { days: choices.days ?? 30 });
    const users = [...grouped(books.usage, "user")].sort(([, a], [, b]) => sum(b, "billed") - sum(a, "billed"));
    const own = books.usage.filter(({ user }) => user === me.user);
    const [all, idle] = [sum(books.usage, "gpu_hours"), sum(books.usage, "idle_gpu_hours")];
    const periods = [7, 30, 90, 365].map((days) => /** @type {[string, string]} */ ([`${days}`, `Last ${days} days`]));
    return [
      h("div.bar", {}, h("h1", {}, "Usage"), choice("days", "Period", `${books.days}`, periods)),
      h("div.columns", {},
        answerCard("GPU-hours", figure(all), "", `${counted(sum(books.usage, "jobs"), "job")} of ${counted(users.length, "user")}`),
        answerCard("Idle GPU-hours", figure(idle), idle > all / 10 ? "warn" : "", `Held but doing nothing: ${percent(idle / (all || 1))} of all`),
        answerCard("Your GPU-hours", figure(sum(own, "gpu_hours")), "", `${figure(sum(own, "idle_gpu_hours"))} of them idle`)),
      plots(books, users.map(([user]) => user)),
      users.length > 0 && h("div.plots", {}, h("section.card.flush", {}, userTable(users)), h("section.card.flush", {}, shareTable(books.shares))),
    ];
  },
};
