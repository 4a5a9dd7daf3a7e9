// Jobs as rows, and the words for a job's id and state.
import { h } from "./dom.js";
import { clock, duration, fromNow, inWords, size } from "./format.js";
import { meter, table } from "./parts.js";
import { linkTo } from "./view.js";

/** @import {GpuShare, Job} from "./types.js" */

export const FAILED_STATES = ["failed", "timed_out", "node_failed", "out_of_memory"];

/** @type {Record<string, string>} A state that is not here is a failure. */
const TONES = {
  running: "good",
  pending: "info",
  idle: "warn",
  hung: "warn",
  suspended: "warn",
  requeued: "",
  preempted: "",
  held: "",
  stopping: "",
  completed: "",
  cancelled: "",
  ended: "",
};

/** @param {{id: ?number, array_tasks: ?string}} job */
export function idOf({ id, array_tasks: tasks }) {
  if (!tasks) return `${id}`;
  return /^\d+$/.test(tasks) ? `${id}_${tasks}` : `${id}_[${tasks}]`;
}

/**
 * A set of tasks shrinks as they start, so it leads to its whole array.
 * @param {{id: ?number, array_tasks: ?string}} job
 */
export function pageOf(job) {
  return linkTo("job", idOf(job).endsWith("]") ? `${job.id}` : idOf(job));
}

/** @param {Job} job */
export function isFinished({ state }) {
  return !["pending", "running", "stopping"].includes(state);
}

/** @param {string} state */
export function isFailure(state) {
  return !(state in TONES);
}

/**
 * @param {string} state
 * @param {string} [text]
 */
export function pill(state, text = inWords(state)) {
  return h(`span.pill.${TONES[state] ?? "bad"}`, {}, text);
}

/** @param {Job} job */
export function statePill(job) {
  if (job.suspended) return pill("suspended");
  if (job.state === "running" && job.hung_since) return pill("hung");
  if (job.state === "running" && job.idle) return pill("idle");
  return pill(job.reason?.startsWith("held") ? "held" : job.state);
}

/**
 * A running job's own figure is as old as the last change to the job.
 * @param {{started: ?string, ended: ?string, elapsed_s: number}} run
 * @param {number} now
 */
export function elapsed({ started, ended, elapsed_s: seconds }, now) {
  return duration(started && !ended ? (now - Date.parse(started)) / 1000 : seconds);
}

/**
 * "6G" or "0.25". Empty for whole GPUs.
 * @param {?GpuShare} share
 */
export function shareText(share) {
  if (!share?.is_limit) return "";
  return share.memory_mib ? size(share.memory_mib) : `${share.fraction}`;
}

/** @param {Job} job */
function gpusCell({ gpus, gpu_share: share }) {
  if (gpus === 0 || !shareText(share)) return gpus;
  return gpus === 1 ? shareText(share) : `${gpus} × ${shareText(share)}`;
}

/**
 * @param {Job} job
 * @param {number} now
 * @param {Node[]} lastCells
 */
function jobRow(job, now, lastCells) {
  const limit = job.walltime_s ? ` / ${duration(job.walltime_s)}` : "";
  return h(
    "tr",
    { "data-key": idOf(job) },
    h("td.cut.id", {}, h("a", { href: pageOf(job), "data-stop": true }, idOf(job))),
    h("td.cut.name", { title: job.name }, job.name),
    h("td.user", {}, job.user),
    h("td.wide-only", {}, job.queue),
    h("td.state", {}, statePill(job)),
    h("td.number.wide-only", {}, gpusCell(job)),
    h("td.number.time", {}, job.started ? elapsed(job, now) : "–", h("span.muted", {}, limit)),
    lastCells,
    h("td.muted.status", {}, job.status),
  );
}

/**
 * The likely start, and after it the start if jobs run to their limits.
 * @param {Job} job
 * @param {number} now
 */
function startCell({ likely_start: likely, estimated_start: latest }, now) {
  const [first, second] = [likely, latest].map((start) => start && fromNow(start, now));
  if (!first || !second || first === second) return first ?? second;
  return [first, h("span.muted", { title: "If jobs run to their limits" }, ` (${second})`)];
}

const FIRST_HEADINGS = ["Job", "Name", "User", "Queue", "State", "#GPUs", "#Time"];

/**
 * @param {Job[]} jobs
 * @param {number} now
 */
export function unfinishedTable(jobs, now) {
  const rows = jobs.map((job) => {
    const busy = job.gpu_busy_percent;
    return jobRow(job, now, [
      h("td.tight.wide-only", {}, busy !== null && [meter(busy), ` ${busy}%`]),
      h("td.tight.when", {}, startCell(job, now)),
    ]);
  });
  return h(
    "div.two-lines",
    {},
    table([...FIRST_HEADINGS, "Utilisation", "Starts", "Where, or why not"], rows),
  );
}

/**
 * @param {Job[]} jobs
 * @param {number} now
 */
export function finishedTable(jobs, now) {
  const rows = jobs.map((job) =>
    jobRow(job, now, [h("td.tight.when", {}, job.ended && clock(job.ended))]),
  );
  return h("div.two-lines", {}, table([...FIRST_HEADINGS, "Ended", "How"], rows));
}
