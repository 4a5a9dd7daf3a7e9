// The cards of a job's page: what it asks for, why it waits or ended, and its runs and steps.
import { h } from "./dom.js";
import { clock, clockWithSeconds, counted, duration, inWords, size } from "./format.js";
import { elapsed, pill, shareText } from "./job-table.js";
import {
  card,
  facts,
  findingBlock,
  jobLink,
  nodeLink,
  table,
  tableCard,
  withCommas,
} from "./parts.js";

/** @import {Job, NodeAllocation} from "./types.js" */

/**
 * @typedef {object} Why
 * @property {string} state
 * @property {string} message
 * @property {string} fix
 * @property {string} evidence
 * @property {?string} estimated_start
 * @property {?string} likely_start
 * @property {{text: string}[]} reasons
 * @property {{text: string, command: string}[]} remedies
 * @property {{job: string, user: string, until: ?string}[]} holders
 */

/**
 * @typedef {object} Step
 * @property {number} number
 * @property {string} name
 * @property {string} nodes
 * @property {number} tasks
 * @property {number} gpus
 * @property {string} state
 * @property {?number} exit_code
 * @property {string} started
 * @property {?string} ended
 * @property {number} elapsed_s
 * @property {?number} peak_memory_mib
 */

const LONGEST_COMMAND = 300;
const MOST_NODES_NAMED = 8;

/** @param {Job} job */
function describeRequest(job) {
  const share = shareText(job.gpu_share);
  const gpus = `${share && `${share} of `}${counted(job.gpus, "GPU")}${job.gpu_model ? ` (${job.gpu_model})` : ""}`;
  const isSpread = (job.nodes ?? 1) > 1;
  const memory = [
    job.memory_per_node_mib &&
      `${size(job.memory_per_node_mib)} of memory${isSpread ? " on each" : ""}`,
    job.memory_per_gpu_mib && `${size(job.memory_per_gpu_mib)} of memory for each GPU`,
    job.memory_per_cpu_mib && `${size(job.memory_per_cpu_mib)} of memory for each CPU`,
  ].find(Boolean);
  const parts = [
    job.gpus > 0 && gpus,
    counted(job.cpus, "CPU"),
    isSpread && `${job.nodes} nodes`,
    memory,
  ];
  return parts.filter(Boolean).join(", ");
}

/** @param {NodeAllocation[]} allocation */
function describeAllocation(allocation) {
  const named = allocation.slice(0, MOST_NODES_NAMED).map(({ node, gpus, gpu_share: share }) => {
    const part = shareText(share) && `${shareText(share)} of `;
    return h("span", {}, nodeLink(node), gpus.length > 0 && ` (${part}GPU ${gpus.join(",")})`);
  });
  const others = allocation.length - named.length;
  return others > 0 ? [...withCommas(named), ` and ${others} more`] : withCommas(named);
}

/** @param {Job} job */
export function requestCard(job) {
  const { command } = job;
  const shownCommand =
    command && command.length > LONGEST_COMMAND ? `${command.slice(0, LONGEST_COMMAND)}…` : command;
  return card(
    "Request",
    facts([
      ["User", job.account ? `${job.user}, for ${job.account}` : job.user],
      ["Queue", job.queue],
      ["Asks for", describeRequest(job)],
      ["Time limit", job.walltime_s ? duration(job.walltime_s) : "none"],
      ["Submitted", clock(job.submitted)],
      ["Command", shownCommand && h("code", {}, shownCommand)],
      ["Folder", job.folder],
    ]),
  );
}

/**
 * False for a job that was given nodes, and could not start there.
 * @param {Job} job
 */
export function hasLaunched({ started, launch_failed: hasFailed }) {
  return started !== null && !hasFailed;
}

/**
 * @param {Job} job
 * @param {number} now
 */
export function runCard(job, now) {
  if (!job.started) return null;
  if (!hasLaunched(job))
    return card("Run", facts([["Was tried on", describeAllocation(job.allocation)]]));
  return card(
    job.run > 1 ? `Run ${job.run}` : "Run",
    facts([
      [job.ended ? "Ran on" : "Runs on", describeAllocation(job.allocation)],
      ["Started", clock(job.started)],
      ["Ended", job.ended && clock(job.ended)],
      ["Time", elapsed(job, now)],
      ["Hung since", job.hung_since && clock(job.hung_since)],
      ["Used", job.used],
      ["Peak memory", !job.used && job.peak_memory_mib && size(job.peak_memory_mib)],
      ["Would fit", job.would_fit && h("code", {}, job.would_fit)],
    ]),
  );
}

/**
 * @param {Job} job the waiting job, or the row of an array's waiting tasks
 * @param {Why | undefined} why
 * @param {boolean} [isOneOfRow] the page is of one among those tasks, whose start only `why` has
 */
export function waitCard(job, why, isOneOfRow = false) {
  // The reasons take work to find, so they may be a little older than the job's own row.
  const { reasons = [], holders = [], remedies = [] } = why?.state === "pending" ? why : {};
  const estimate = isOneOfRow ? why?.estimated_start : job.estimated_start;
  const start = estimate && `at about ${clock(estimate)}, if jobs run to their limits`;
  const likelyStart = isOneOfRow ? why?.likely_start : job.likely_start;
  const likely =
    likelyStart &&
    likelyStart !== estimate &&
    `at about ${clock(likelyStart)}, if jobs run as long as those like them have`;
  const holderLines = holders.map((one) =>
    h(
      "div",
      {},
      jobLink(one.job, `job ${one.job}`),
      ` of ${one.user}`,
      one.until && `, until ${clock(one.until)}`,
    ),
  );
  return card(
    "Why it waits",
    facts([
      ["Starts", start],
      ["Likely", likely],
      ["Reason", reasons.length > 0 ? reasons.map(({ text }) => h("div", {}, text)) : job.status],
      [
        isOneOfRow ? "Array's place" : "Place",
        job.place && `${job.place.toLocaleString("en")} in its queue`,
      ],
      ["Held by", holderLines],
      [
        "To start now",
        remedies.map(({ text, command }) => h("div", {}, `${text}: `, h("code", {}, command))),
      ],
    ]),
  );
}

/** @param {Why | undefined} why */
export function endCard(why) {
  if (!why?.message || why.state === "pending") return null;
  return card(
    "Why it ended",
    facts([
      ["Cause", why.message],
      ["In the log", why.evidence && h("code", {}, why.evidence)],
      ["Fix", why.fix],
    ]),
  );
}

/** @param {Job} job */
export function findingsCard({ findings }) {
  return (
    findings.length > 0 &&
    card(
      "Findings",
      findings.map((finding) => findingBlock(finding)),
    )
  );
}

/**
 * The controller keeps only a job's latest runs.
 * @param {Job} job
 * @param {number} now
 */
export function runsCard(job, now) {
  const earlierCount = job.runs.length - (job.started ? 1 : 0);
  if (earlierCount === 0) return null;
  const rows = job.runs.map((run, index) =>
    h(
      "tr",
      {},
      h("td.number", {}, job.run - earlierCount + index),
      h("td", {}, pill(run.state)),
      h("td.tight", {}, clockWithSeconds(run.started)),
      h("td.number", {}, elapsed(run, now)),
      h("td.number", {}, run.exit_code),
      h("td", {}, describeAllocation(run.allocation)),
      h("td.muted", {}, inWords(run.end_reason ?? "")),
    ),
  );
  return tableCard(
    "Runs",
    h(
      "div.short",
      {},
      table(["#Run", "State", "Started", "#Time", "#Exit code", "Nodes", ""], rows.toReversed()),
    ),
  );
}

/**
 * @param {{steps: Step[], more: boolean} | undefined} found
 * @param {string} id
 * @param {number} now
 */
export function stepsCard(found, id, now) {
  if (!found?.steps.length) return null;
  const rows = found.steps.map((step) =>
    h(
      "tr",
      {},
      h("td.number", {}, step.number),
      h("td.cut", { title: step.name }, step.name),
      h("td", {}, pill(step.state)),
      h("td", {}, step.nodes),
      [step.tasks, step.gpus].map((count) => h("td.number", {}, count)),
      h("td.tight", {}, clockWithSeconds(step.started)),
      h("td.number", {}, step.state === "running" ? elapsed(step, now) : duration(step.elapsed_s)),
      h("td.number", {}, step.peak_memory_mib ? size(step.peak_memory_mib) : ""),
      h("td.number", {}, step.exit_code),
    ),
  );
  const headings = [
    "#Step",
    "Name",
    "State",
    "Nodes",
    "#Tasks",
    "#GPUs",
    "Started",
    "#Time",
    "#Peak memory",
    "#Exit code",
  ];
  return tableCard(
    "Steps",
    h("div.short", {}, table(headings, rows)),
    found.more &&
      h("p.footnote", {}, "These are the first. For all, run ", h("code", {}, `sacct -j ${id}`)),
  );
}
