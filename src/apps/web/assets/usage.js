// Who has used what, how much of it stood idle, and where that leaves each in the fair share.
import { download } from "./api.js";
import { h } from "./dom.js";
import { counted, figure, percent } from "./format.js";
import { actionButton, answerCard, choice, meter, pager, table, tableCard } from "./parts.js";
import { plotCard, TONES } from "./plot.js";
import { pageNumber } from "./view.js";

/** @typedef {"jobs" | "gpu_hours" | "idle_gpu_hours" | "cpu_hours" | "billed"} Amount */
/** @typedef {Record<Amount, number> & Record<string, string | number | null>} UsageRow */
/** @typedef {{account: string, user: string, depth: number, share: number, used_share: number, factor: number}} ShareLine */
/** @typedef {{account: string, budget: number, spent: number, committed: number}} Budget */

/**
 * @typedef {object} Usage
 * @property {string} first_day
 * @property {number} days
 * @property {UsageRow[]} rows
 * @property {{day: string, gpu_hours: number, idle_gpu_hours: number}[]} daily
 * @property {Budget[]} budgets
 * @property {ShareLine[]} shares
 * @property {{day: string, user: string, used_share: number}[]} share_history
 */

const DAY_MS = 86_400_000;
const REFRESH_MS = 60_000;
const ROWS_IN_PAGE = 25;
const PERIODS = ["7", "30", "90", "365"];
const GROUPINGS = ["user", "account", "queue", "model", "account,user", "account,model"];
/** @type {Record<string, string>} */
const HEADINGS = { user: "User", account: "Account", queue: "Queue", model: "GPU model" };
// Usage is kept by the day in UTC.
const UTC_DAY = new Intl.DateTimeFormat("en-GB", {
  day: "numeric",
  month: "short",
  timeZone: "UTC",
});

/** @param {Record<string, string>} choices */
function queryOf({ days, by }) {
  return { days: days || "30", by: GROUPINGS.includes(by) ? by : "user" };
}

/**
 * @param {UsageRow[]} rows
 * @param {Amount} key
 */
function sum(rows, key) {
  return rows.reduce((total, row) => total + row[key], 0);
}

/**
 * @param {Usage} usage
 * @param {UsageRow[] | undefined} own
 */
function totals({ rows, first_day: first }, own) {
  const all = sum(rows, "gpu_hours");
  const idle = sum(rows, "idle_gpu_hours");
  const since = `${counted(sum(rows, "jobs"), "job")} since ${UTC_DAY.format(Date.parse(first))}, UTC`;
  return h(
    "div.columns",
    {},
    answerCard("GPU-hours", figure(all), "", since),
    answerCard(
      "Idle GPU-hours",
      figure(idle),
      idle > all / 10 ? "warn" : "",
      `Held but doing nothing: ${percent(idle / (all || 1))} of all`,
    ),
    own &&
      answerCard(
        "Your GPU-hours",
        figure(sum(own, "gpu_hours")),
        "",
        `${figure(sum(own, "idle_gpu_hours"))} of them idle`,
      ),
  );
}

/** @param {Usage} usage */
function plots(usage) {
  const xs = Array.from(
    { length: usage.days },
    (_, index) => Date.parse(usage.first_day) + index * DAY_MS,
  );
  const days = xs.map((at) => new Date(at).toISOString().slice(0, 10));
  const axis = { xs, xLabel: (/** @type {number} */ at) => UTC_DAY.format(at) };

  const daily = new Map(usage.daily.map((one) => [one.day, one]));
  const idle = days.map((day) => daily.get(day)?.idle_gpu_hours ?? 0);
  const busy = days.map((day, index) => (daily.get(day)?.gpu_hours ?? 0) - idle[index]);
  const hours = [
    { label: "in use", tone: "blue", values: busy },
    { label: "held idle", tone: "gold", values: idle },
  ];

  const shares = [...Map.groupBy(usage.share_history, ({ user }) => user)].map(
    ([user, own], index) => {
      const byDay = new Map(own.map((one) => [one.day, one.used_share]));
      return {
        label: user,
        tone: TONES[index % TONES.length],
        values: days.map((day) => byDay.get(day) ?? null),
      };
    },
  );
  return h(
    "div.halves",
    {},
    plotCard({
      ...axis,
      title: "GPU-hours each day",
      hasBars: true,
      series: hours,
      yLabel: figure,
    }),
    plotCard({ ...axis, title: "Share of recent use", series: shares, yLabel: percent }),
  );
}

/**
 * @param {UsageRow} row
 * @param {string[]} keys
 */
function usageRow(row, keys) {
  const idlePart = row.idle_gpu_hours / row.gpu_hours;
  return h(
    "tr",
    {},
    keys.map((key) => h("td", {}, row[key] || "–")),
    [row.jobs, row.gpu_hours, row.idle_gpu_hours].map((amount) =>
      h("td.number", {}, figure(amount)),
    ),
    h(
      "td.tight",
      {},
      row.gpu_hours > 0 && [meter(100 * idlePart, "idle"), ` ${percent(idlePart)}`],
    ),
    [row.cpu_hours, row.billed].map((amount) => h("td.number", {}, figure(amount))),
  );
}

/**
 * @param {UsageRow[]} rows
 * @param {string[]} keys
 * @param {number} page
 */
function usageCard(rows, keys, page) {
  const headings = [
    ...keys.map((key) => HEADINGS[key]),
    "#Jobs",
    "#GPU-hours",
    "#Idle",
    "Idle share",
    "#CPU-hours",
    "#Billed",
  ];
  const shown = rows.slice(page * ROWS_IN_PAGE, (page + 1) * ROWS_IN_PAGE);
  return tableCard(
    `By ${keys.join(" and ")}`,
    rows.length > 0
      ? table(
          headings,
          shown.map((row) => usageRow(row, keys)),
        )
      : h("p.empty", {}, "Nothing has run in this period."),
    pager(page, ROWS_IN_PAGE, rows.length),
  );
}

/** @param {ShareLine[]} shares */
function sharesCard(shares) {
  const rows = shares.map((line) =>
    h(
      "tr",
      {},
      h(
        "td",
        { style: `padding-left: ${16 + 16 * line.depth}px` },
        line.user || h("b", {}, line.account || "no account"),
      ),
      h("td.number", {}, percent(line.share)),
      h("td.number", {}, percent(line.used_share)),
      h("td.tight", {}, meter(100 * line.factor), ` ${line.factor.toFixed(2)}`),
    ),
  );
  return (
    rows.length > 0 &&
    tableCard(
      "Fair share",
      h("div.short", {}, table(["Who", "#Entitled to", "#Has used", "Priority"], rows)),
    )
  );
}

/** @param {Budget[]} budgets */
function budgetsCard(budgets) {
  const rows = budgets.map(({ account, budget, spent, committed }) =>
    h(
      "tr",
      {},
      h("td", {}, account),
      [budget, spent, committed, budget - spent - committed].map((amount) =>
        h("td.number", {}, figure(amount)),
      ),
    ),
  );
  return (
    rows.length > 0 &&
    tableCard(
      "Budgets",
      h("div.short", {}, table(["Account", "#Budget", "#Spent", "#Running", "#Left"], rows)),
    )
  );
}

/** @param {{days: string, by: string}} query */
function toolbar({ days, by }) {
  return h(
    "div.bar",
    {},
    h("h1", {}, "Usage"),
    choice(
      "days",
      "Period",
      days,
      [...new Set([...PERIODS, days])].map((one) => [one, `Last ${one} days`]),
    ),
    choice(
      "by",
      "Add up by",
      by,
      GROUPINGS.map((one) => [one, `By ${one.replace(",", " and ")}`]),
    ),
    actionButton("download", "Download CSV", "rest"),
  );
}

/** @type {import("./view.js").View} */
export const usage = {
  title: "Usage",

  render({ me, choices, loader }) {
    const query = queryOf(choices);
    const { data, isCurrent, refusal } = loader.load(
      "usage",
      { ...query, brief: true },
      { everyMs: REFRESH_MS },
    );
    if (!data || !isCurrent)
      return [toolbar(query), refusal && h("p.card.empty", {}, refusal.message)];

    const byUser = query.by.includes("user")
      ? { data, isCurrent }
      : loader.load(
          "usage",
          { ...query, by: "user", brief: true },
          { name: "by user", everyMs: REFRESH_MS },
        );
    /** @type {UsageRow[] | undefined} */
    const userRows = byUser.isCurrent ? byUser.data?.rows : undefined;
    return [
      toolbar(query),
      totals(
        data,
        userRows?.filter(({ user }) => user === me.user),
      ),
      plots(data),
      usageCard(data.rows, query.by.split(","), pageNumber(choices)),
      h("div.halves", {}, sharesCard(data.shares), budgetsCard(data.budgets)),
    ];
  },

  operation: (_, { me, choices }) => ({
    subject: "The CSV file",
    participle: "downloaded",
    isHarmless: true,
    run() {
      const query = queryOf(choices);
      return download("usage.csv", query, `${me.site}-usage-by-${query.by.replace(",", "-")}.csv`);
    },
  }),
};
