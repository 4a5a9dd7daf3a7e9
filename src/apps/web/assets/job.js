// One job: why it waits, what it uses, what the checks found, and its log.
import { ask, Refusal } from "./api.js";
import { h } from "./dom.js";
import { choice, clock, counted, duration, findingBlock, jobTable, linkTo, size, statePill } from "./parts.js";
import { plotCard, TONES } from "./plot.js";

/** @import {Job} from "./api.js" */
/** @import {Child} from "./dom.js" */
/**
 * @typedef {{at: string, cpus_busy: ?number, memory_mib: number,
 *   gpus: {busy_percent: ?number, memory_mib: ?number}[]}} Sample
 * @typedef {{state: string, message: string, fix: string, evidence: string, place: ?number, queue_length: ?number,
 *   estimated_start: ?string, reasons: {text: string}[], remedies: {text: string, command: string}[],
 *   holders: {job: string, user: string, until: ?string}[]}} Why
 */

const LONGEST_LOG = 200_000;
const MOST_TASKS = 100;

/** What has been read of the log on show. */
let log = { route: "", text: "", next: -1 };

/** @param {[string, Child | Child[]][]} rows those with no value are left out */
function facts(rows) {
  const given = rows.filter(([, value]) => (Array.isArray(value) ? value.length > 0 : value));
  return h("dl.facts", {}, given.flatMap(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));
}

/** @param {Job} job */
function requestCard(job) {
  const gpus = job.gpus > 0 ? `${counted(job.gpus, "GPU")}${job.gpu_model ? ` (${job.gpu_model})` : ""}, ` : "";
  const nodes = (job.nodes ?? 1) > 1 ? ` on ${job.nodes} nodes` : "";
  const limit = job.walltime_s ? duration(job.walltime_s) : "no limit";
  const used = job.efficiency?.gpus.map((gpu) => `${gpu.busy_percent}%`).join(", ");
  return h("section.card", {}, h("h2", {}, "Request"), facts([
    ["User", job.account ? `${job.user}, for ${job.account}` : job.user],
    ["Queue", job.queue],
    ["Asks for", `${gpus}${counted(job.cpus, "CPU")}${nodes}`],
    ["Time", job.started ? `${duration(job.elapsed_s)} of ${limit}` : limit],
    ["Submitted", clock(job.submitted)],
    ["Ended", job.ended && clock(job.ended)],
    ["GPUs busy", used],
    ["Command", job.command && h("code", {}, job.command.slice(0, 300))],
  ]));
}

/**
 * @param {Job} job
 * @param {Why} why
 */
function whyCard(job, why) {
  if (why.state !== "pending") {
    return why.message && h("section.card", {}, h("h2", {}, "Why it ended"),
      facts([["Cause", why.message], ["In the log", why.evidence && h("code", {}, why.evidence)], ["Fix", why.fix]]));
  }
  const holders = why.holders.map((one) =>
    h("div", {}, h("a", { href: linkTo(one.job) }, `job ${one.job}`), ` of ${one.user}`, one.until && `, until ${clock(one.until)}`));
  return h("section.card", {}, h("h2", {}, "Why it waits"), facts([
    ["Starts", why.estimated_start && `at about ${clock(why.estimated_start)}, if jobs run to their limits`],
    ["Reason", why.reasons.length > 0 ? why.reasons.map(({ text }) => h("div", {}, text)) : job.status],
    ["Place", why.place && `${why.place} of ${why.queue_length}`],
    ["Held by", holders],
    ["To start now", why.remedies.map(({ text, command }) => h("div", {}, `${text}: `, h("code", {}, command)))],
  ]));
}

/**
 * @param {Job} job
 * @param {Sample[]} samples
 */
function plots(job, samples) {
  if (samples.length < 2) return job.state === "running" && h("p.card.empty", {}, "Its plots appear after a few samples.");
  const xs = samples.map(({ at }) => Date.parse(at));
  const brief = xs[xs.length - 1] - xs[0] < 600_000;
  const measured = samples.some(({ gpus }) => gpus.some((gpu) => gpu.busy_percent !== null));
  const axis = { xs, width: measured ? 290 : 600, x: (/** @type {number} */ at) => (brief ? new Date(at).toLocaleTimeString("en-GB") : clock(at)) };
  const labels = job.allocation.flatMap(({ node, gpus }) => gpus.map((index) => (job.allocation.length > 1 ? `${node}:${index}` : `GPU ${index}`)));
  /** @param {"busy_percent" | "memory_mib"} key */
  const ofGpus = (key, scale = 1) => labels.map((label, index) => ({
    label,
    tone: TONES[index % TONES.length],
    values: samples.map(({ gpus }) => gpus[index]?.[key] ?? null).map((value) => value && value / scale),
  }));
  /** @param {(number | null)[]} values */
  const single = (values) => [{ label: job.name, tone: "blue", values }];
  const held = job.allocation.reduce((sum, share) => sum + share.memory_mib, 0);
  return h("div.plots.small", {},
    measured && plotCard({ ...axis, title: "GPU utilisation", series: ofGpus("busy_percent"), top: 100, y: (y) => `${y}%` }),
    measured && plotCard({ ...axis, title: "GPU memory", series: ofGpus("memory_mib", 1024), y: (y) => size(y * 1024) }),
    plotCard({ ...axis, title: `CPUs busy, of ${job.cpus}`, series: single(samples.map((one) => one.cpus_busy)), top: job.cpus, y: (y) => `${Number(y.toFixed(2))}` }),
    plotCard({ ...axis, title: held ? `Memory, of ${size(held)}` : "Memory", series: single(samples.map((one) => one.memory_mib)), top: held, y: size }));
}

/**
 * A progress bar shows as it last was, and colour codes are left out.
 * @param {string} text
 */
function asShown(text) {
  // eslint-disable-next-line no-control-regex
  const lines = text.replace(/\x1b\[[\d;]*[mK]/g, "").split("\n");
  return lines.map((line) => line.split("\r").findLast(Boolean) ?? "").join("\n");
}

/**
 * @param {Job} job
 * @param {string} route
 * @param {string} stream
 */
async function logCard(job, route, stream) {
  const key = `${route} ${stream} ${job.started}`;
  const known = log.route === key ? log : { route: key, text: "", next: -1 };
  try {
    let piece = await ask(`${route}/log`, known.next < 0 ? { stream } : { stream, offset: known.next });
    // It has been cut short, or has run far ahead.
    if (piece.size < known.next || piece.size - piece.next > LONGEST_LOG) piece = await ask(`${route}/log`, { stream });
    const text = piece.offset === known.next ? known.text + piece.text : piece.text;
    log = { route: key, text: text.slice(-LONGEST_LOG), next: piece.next };
  } catch (problem) {
    if (!(problem instanceof Refusal) || problem.status !== 403) throw problem;
    return h("p.card.empty", {}, `Its log is for ${job.user} to read.`);
  }
  return h("section.card", {},
    h("div.bar", {}, h("h2", {}, "Log"),
      job.stderr !== job.stdout && choice("stream", "Stream", stream, [["stdout", "stdout"], ["stderr", "stderr"]]),
      h("span.muted.rest.cut", { title: stream === "stderr" ? job.stderr : job.stdout }, (stream === "stderr" ? job.stderr : job.stdout)?.split("/").pop())),
    h("pre.log", { tabindex: 0, "aria-label": "The job's log" }, asShown(log.text) || "Nothing yet."));
}

/**
 * @param {Job} job
 * @param {boolean} asking
 */
function buttons(job, asking) {
  const button = (/** @type {string} */ action, /** @type {string} */ text, classes = "") => h(`button.${classes}`, { "data-action": action }, text);
  // "Keep it" takes the place of "Cancel…", under the pointer and the focus alike.
  if (asking) return h("span.bar.rest", {}, button("cancel", "Yes, cancel it", "risky"), button("keep", "Keep it"));
  const waiting = [job, ...(job.array_jobs ?? [])].find(({ state }) => state === "pending");
  const hold = waiting?.reason === "held" ? button("release", "Release") : button("hold", "Hold");
  return h("span.bar.rest", {}, waiting ? hold : h("span", { hidden: true }), button("ask", "Cancel…", "risky"));
}

/**
 * Of a long array, the tasks that went wrong and then the latest.
 * @param {Job[]} tasks
 */
function tasksCard(tasks) {
  const isWell = (/** @type {Job} */ { state }) => ["pending", "running", "completed", "cancelled"].includes(state);
  const wrong = tasks.filter((task) => !isWell(task)).slice(0, MOST_TASKS / 2);
  const chosen = new Set([...wrong, ...tasks.slice(wrong.length - MOST_TASKS)]);
  return h("section.card.flush", {}, jobTable(tasks.filter((task) => chosen.has(task)), new Date().toISOString()),
    chosen.size < tasks.length && h("p.empty", {}, `${chosen.size} of ${tasks.length} rows: the first that failed, and the latest.`));
}

/** @type {import("./parts.js").View} */
export const job = {
  title: "Job",
  live: true,
  async render({ me, subject, choices }) {
    const route = `jobs/${encodeURIComponent(subject)}`;
    /** @type {[Job, Why]} */
    const [shown, why] = await Promise.all([ask(route), ask(`${route}/why`)]);
    const tasks = shown.array_jobs ?? [];
    const ran = shown.started !== null && tasks.length <= 1;
    const mayAct = (me.operator || me.user === shown.user) && ["pending", "running"].includes(shown.state);
    return [
      h("div.bar", {}, h("h1", {}, h("span.muted", {}, `${subject} `), shown.name), statePill(shown),
        h("span.muted", {}, shown.status), mayAct && buttons(shown, Boolean(choices.asking))),
      h("div.columns", {}, requestCard(shown), whyCard(shown, why),
        shown.findings.length > 0 && h("section.card", {}, h("h2", {}, "Findings"), shown.findings.map((one) => findingBlock(one)))),
      tasks.length > 1 && tasksCard(tasks),
      ran && (plots(shown, (await ask(`${route}/history`)).samples) || h("div", { hidden: true })),
      ran && (await logCard(shown, route, choices.stream ?? "stdout")),
    ];
  },
  async act(action, { subject, choices }) {
    choices.asking = action === "ask" ? "yes" : "";
    if (action !== "ask" && action !== "keep") await ask(`jobs/${encodeURIComponent(subject)}/${action}`, {}, "");
  },
};
