// Words and pieces that several views use.
import { h } from "./dom.js";

/** @import {Child} from "./dom.js" */
/** @import {Finding, Job, Me} from "./api.js" */

/**
 * What a view is given, and keeps between its updates.
 * @typedef {{me: Me, subject: string, choices: Record<string, string>}} Context
 * @typedef {{title: string, live: boolean, render: (context: Context) => Promise<Child[]>,
 *   act?: (action: string, context: Context) => Promise<void> | void}} View
 */

/** @param {number} seconds */
export function duration(seconds) {
  const whole = Math.max(Math.round(seconds), 0);
  const [days, hours, minutes] = [whole / 86400, (whole / 3600) % 24, (whole / 60) % 60].map(Math.floor);
  if (days > 0) return hours > 0 ? `${days}d ${hours}h` : `${days}d`;
  if (hours > 0) return minutes > 0 ? `${hours}h ${minutes}m` : `${hours}h`;
  return minutes > 0 ? `${minutes}m` : `${whole}s`;
}

/** @param {number} mib */
export function size(mib) {
  if (mib === 0) return "0";
  return mib < 1024 ? `${Math.round(mib)}M` : `${Number((mib / 1024).toFixed(mib < 10240 ? 1 : 0))}G`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {string | number} time */
export function clock(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString("en-GB", {
    ...(today ? {} : { day: "numeric", month: "short" }),
    hour: "2-digit",
    minute: "2-digit",
  });
}

/**
 * By the server's clock, which the browser's may not match.
 * @param {string} start
 * @param {string} now
 */
export function fromNow(start, now) {
  const seconds = (Date.parse(start) - Date.parse(now)) / 1000;
  return seconds < 2 ? "now" : `in ${duration(seconds < 60 ? seconds : Math.ceil(seconds / 60) * 60)}`;
}

/** @param {Job} job */
export function idOf(job) {
  const tasks = job.array_tasks;
  if (!tasks) return `${job.id}`;
  return /^\d+$/.test(tasks) ? `${job.id}_${tasks}` : `${job.id}_[${tasks}]`;
}

/** @param {string} id */
export function linkTo(id) {
  return `#/job/${encodeURIComponent(id)}`;
}

/** @param {Job} job */
export function statePill(job) {
  if (job.state === "running" && job.idle) return h("span.pill.warn", {}, "idle");
  const word = job.state === "pending" && job.reason === "held" ? "held" : job.state;
  /** @type {Record<string, string>} */
  const tones = { running: "good", pending: "info", held: "", completed: "", cancelled: "", stopping: "" };
  return h(`span.pill.${tones[word] ?? "bad"}`, {}, word.replaceAll("_", " "));
}

/**
 * @param {number} percent
 * @param {string} [classes]
 */
export function meter(percent, classes = "") {
  return h(`span.meter.${classes}`, { style: `--part: ${Math.min(percent, 100).toFixed(1)}%` });
}

/**
 * @param {string} question
 * @param {string} answer
 * @param {string} tone
 * @param {...Child} detail
 */
export function answerCard(question, answer, tone, ...detail) {
  return h(`section.card.answer.${tone}`, {}, h("h2", {}, question), h("strong", {}, answer), h("p", {}, detail));
}

/** @param {[string, string][]} entries each a label and a colour's name */
export function legend(entries) {
  const keys = entries.map(([label, tone]) => h("span", {}, h("i", { style: `--tone: var(--${tone})` }), label));
  return h("div.legend.rest", {}, keys);
}

/**
 * A heading that starts with # is over numbers.
 * @param {string[]} headings
 * @param {Node[]} rows
 */
export function table(headings, rows) {
  const cells = headings.map((name) =>
    name.startsWith("#") ? h("th.number", { scope: "col" }, name.slice(1)) : h("th", { scope: "col" }, name),
  );
  return h("table", {}, h("thead", {}, h("tr", {}, cells)), h("tbody", {}, rows));
}

/**
 * @param {Job[]} jobs
 * @param {string} now
 */
export function jobTable(jobs, now) {
  const rows = jobs.map((job) =>
    h("tr", {},
      h("td.cut", {}, h("a", { href: linkTo(idOf(job)), "data-stop": true }, idOf(job))),
      h("td.cut", { title: job.name }, job.name),
      h("td", {}, job.user),
      h("td", {}, job.queue),
      h("td", {}, statePill(job)),
      h("td.number", {}, job.gpus),
      h("td.tight", {}, job.gpu_busy_percent !== null && [meter(job.gpu_busy_percent), ` ${job.gpu_busy_percent}%`]),
      h("td.number", {},
        job.started ? duration(job.elapsed_s) : "–",
        h("span.muted", {}, job.walltime_s ? ` / ${duration(job.walltime_s)}` : "")),
      h("td.tight", {}, job.estimated_start && fromNow(job.estimated_start, now)),
      h("td.muted", {}, job.status)));
  return table(["Job", "Name", "User", "Queue", "State", "#GPUs", "Utilisation", "#Time", "Starts", "Where, or why not"], rows);
}

/**
 * @param {Finding} finding
 * @param {string} [source] the line that it is about
 */
export function findingBlock(finding, source) {
  const tone = { error: "bad", warning: "warn" }[finding.severity] ?? "";
  return h(`div.finding.${tone}`, {},
    h("p", {}, h("span.pill", {}, finding.severity), " ",
      h("span.muted", {}, finding.line ? `line ${finding.line} · ` : "", finding.rule)),
    h("p", {}, finding.message),
    source && h("pre", {}, source),
    finding.fix && h("p.muted", {}, `Fix: ${finding.fix}`));
}

/**
 * A list whose value is kept in `choices` under `name`.
 * @param {string} name
 * @param {string} label
 * @param {string} chosen
 * @param {[string, string][]} options
 */
export function choice(name, label, chosen, options) {
  return h("select", { name, "aria-label": label },
    options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)));
}

/**
 * @param {string} placeholder
 * @param {Record<string, string>} choices
 */
export function filterBox(placeholder, choices) {
  return h("input", { type: "search", name: "q", placeholder, "aria-label": placeholder, value: choices.q, size: 30 });
}

/**
 * @param {number} page from 0
 * @param {number} length
 * @param {number} total
 */
export function pager(page, length, total) {
  if (total <= length && page === 0) return null;
  const last = Math.min((page + 1) * length, total);
  const range = [Math.min(page * length + 1, total), last].map((n) => n.toLocaleString("en")).join("–");
  return h("div.bar", {},
    h("button", { "data-page": page - 1, disabled: page === 0 }, "Previous"),
    h("button", { "data-page": page + 1, disabled: last >= total }, "Next"),
    h("span.muted", {}, `${range} of ${total.toLocaleString("en")}`));
}
