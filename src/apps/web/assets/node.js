// One node: its faults, its GPUs, its jobs and its events.
import { ask } from "./api.js";
import { h } from "./dom.js";
import { eventsCard, jobOfEvent } from "./events.js";
import { capitalised, clock, counted, describeReservation, size } from "./format.js";
import { loadText, unheldState } from "./gpu-tiles.js";
import { idOf, unfinishedTable } from "./job-table.js";
import {
  actionButton,
  askingButton,
  card,
  facts,
  jobLink,
  meter,
  pager,
  table,
  tableCard,
} from "./parts.js";
import { pageNumber } from "./view.js";

/** @import {ClusterNode, Gpu, GpuHolder, Site} from "./types.js" */
/** @import {Context} from "./view.js" */

const JOBS_IN_PAGE = 50;

/** @param {ClusterNode} node */
export function nodePill({ state, reservation }) {
  if (state !== "online") return h("span.pill.bad", {}, state);
  return reservation ? h("span.pill.warn", {}, "reserved") : h("span.pill.good", {}, state);
}

/** @param {ClusterNode} node */
function describeDrain({ drain_reason: reason, drained_by: by, drained_since: since }) {
  return `Drained${by ? ` by ${by}` : ""}${since ? ` at ${clock(since)}` : ""}${reason ? `: ${reason}` : ""}`;
}

/**
 * What keeps jobs off the node or off part of it, the gravest first.
 * @param {ClusterNode} node
 */
export function troublesOf(node) {
  const troubles = [
    node.lost_since && `Out of contact since ${clock(node.lost_since)}`,
    node.drain_reason !== null && describeDrain(node),
    node.problem,
    node.reboot,
    node.gpu_problem,
    ...node.gpus.map((gpu) => gpu.fault && `GPU ${gpu.index}: ${gpu.fault}`),
    node.cpus_fenced > 0 &&
      `${counted(node.cpus_fenced, "CPU")} fenced off by a process that will not die`,
  ];
  return troubles.flatMap((trouble) => (trouble ? [capitalised(trouble)] : []));
}

/** @param {ClusterNode} node */
function faultsCard(node) {
  const troubles = troublesOf(node).map((trouble) => h("div.finding.bad", {}, trouble));
  const earlier = node.gpu_failures.map(({ card: uuid, time, fault }) => {
    const gpu = node.gpus.find((one) => (one.slice?.card ?? one.uuid) === uuid);
    return h(
      "div.finding.warn",
      {},
      `${gpu ? `GPU ${gpu.index}` : uuid} failed at ${clock(time)}: ${fault}`,
    );
  });
  const none = node.state === "online" ? "None." : `None is known, but the node is ${node.state}.`;
  return card(
    "Faults",
    troubles,
    earlier,
    troubles.length + earlier.length === 0 && h("p.muted", {}, none),
  );
}

/**
 * @param {ClusterNode} node
 * @param {Site} site
 */
function hardwareCard(node, { reservations, sized_resources: sized }) {
  const own = reservations.filter(({ nodes }) => nodes.includes(node.name));
  const resources = Object.entries(node.resources).map(([name, { used, total }]) => {
    const amounts = sized.includes(name) ? [size(used), size(total)] : [used, total];
    return h("div", {}, `${name}: ${amounts.join(" of ")}`);
  });
  return card(
    "Node",
    facts([
      [
        "Reserved",
        own.map((one) =>
          h("div", {}, describeReservation(one, `from ${clock(one.start)} to ${clock(one.end)}`)),
        ),
      ],
      ["CPUs", `${node.cpus_used} of ${node.cpus} given out`],
      ["Memory", `${size(node.memory_used_mib)} of ${size(node.memory_mib)} given out`],
      ["Resources", resources],
      ["Queues", node.queues.join(", ")],
      ["Features", node.features.join(", ")],
      ["Owners", node.owners.join(", ")],
      ["System", [node.architecture, node.os].filter(Boolean).join(", ")],
      ["Limits", node.confinement_gap],
    ]),
  );
}

/** @param {GpuHolder} holder */
function holderLine(holder) {
  const share = holder.share_mib && `, with a share of ${size(holder.share_mib)}`;
  const used =
    holder.share_mib && holder.memory_used_mib !== null && `, uses ${size(holder.memory_used_mib)}`;
  return h("div", {}, jobLink(holder.job, `job ${holder.job}`), ` of ${holder.user}`, share, used);
}

/**
 * @param {ClusterNode} node
 * @param {Gpu} gpu
 */
function gpuRow(node, gpu) {
  const { busy_percent: busy, memory_used_mib: used, memory_mib: all } = gpu;
  const left =
    gpu.memory_shared_mib > 0 &&
    h("div.muted", {}, `${size(Math.max(all - gpu.memory_shared_mib, 0))} left to share`);
  const state = h(
    `span.pill.${gpu.fault ? "bad" : ""}.${gpu.free ? "good" : ""}`,
    {},
    unheldState(node, gpu),
  );
  return h(
    "tr",
    {},
    h("td.number", {}, gpu.index),
    h("td.tight", { title: gpu.uuid }, gpu.model),
    h(
      "td.tight",
      {},
      (gpu.holders.length === 0 || gpu.fault) && state,
      gpu.holders.map(holderLine),
      left,
    ),
    h("td.tight", {}, busy !== null && meter(busy), ` ${loadText(gpu)}`),
    h("td.number", {}, used === null ? size(all) : `${size(used)} of ${size(all)}`),
  );
}

/**
 * @param {Context} context
 * @param {ClusterNode} node
 */
function controls({ me, asking, draft }, node) {
  if (!me.may_operate) {
    const command = h("code", {}, "berth token --operate");
    return me.operator && h("span.muted.rest", {}, "To drain or resume it, sign in with ", command);
  }
  if (asking === "drain") {
    const reason = h("input", {
      name: "reason",
      "aria-label": "Reason",
      placeholder: "Why",
      required: true,
      value: draft.reason,
      "data-focus": true,
    });
    return h(
      "form.bar.rest",
      { "data-action": "drain" },
      reason,
      h("button.risky", {}, "Drain it"),
      askingButton("", "Leave it"),
    );
  }
  // Resuming also gives a fenced GPU another chance.
  const isDrained = node.drain_reason !== null;
  const mayResume = isDrained || node.gpus.some((gpu) => gpu.fault);
  return h(
    "span.bar.rest",
    {},
    mayResume && actionButton("resume", "Resume"),
    !isDrained && askingButton("drain", "Drain…", "risky"),
  );
}

/** @param {string} name */
function routeOf(name) {
  return `nodes/${encodeURIComponent(name)}`;
}

/** @type {import("./view.js").View} */
export const node = {
  title: "Node",

  topics: ({ subject, choices }) => ({
    nodes: true,
    pages: {
      jobs: { node: subject, offset: pageNumber(choices) * JOBS_IN_PAGE, limit: JOBS_IN_PAGE },
    },
  }),

  render(context) {
    const { subject, choices, live, loader } = context;
    const shown = live.nodes.get(subject);
    if (!shown) return [h("p.card.empty", {}, `There is no node “${subject}”.`)];

    const { jobs, total, endings } = live.page("jobs");
    const version = JSON.stringify([shown.state, troublesOf(shown), jobs.map(idOf), endings]);
    const events = loader.load(
      `${routeOf(subject)}/events`,
      {},
      { version, everyMs: 30_000, restMs: 2000 },
    );
    const gpus = table(
      ["#GPU", "Model", "Held by", "Utilisation", "#Memory"],
      shown.gpus.map((gpu) => gpuRow(shown, gpu)),
    );
    return [
      h("div.bar", {}, h("h1", {}, shown.name), nodePill(shown), controls(context, shown)),
      h("div.columns", {}, hardwareCard(shown, live.site), faultsCard(shown)),
      shown.gpus.length > 0 && tableCard("GPUs", gpus),
      total > 0 &&
        tableCard(
          "Jobs",
          unfinishedTable(jobs, live.now),
          pager(pageNumber(choices), JOBS_IN_PAGE, total),
        ),
      eventsCard(events.data, jobOfEvent, `berth events --node ${subject}`),
    ];
  },

  operation: (action, { subject, draft }) => ({
    subject: `Node ${subject}`,
    participle: action === "drain" ? "drained" : "resumed",
    async run() {
      await ask(`${routeOf(subject)}/${action}`, {}, action === "drain" ? draft.reason : "");
      delete draft.reason;
    },
  }),
};
