// The first view: the answers to three questions, and every GPU.
import { h } from "./dom.js";
import { capitalised, clock, counted, describeReservation, fromNow, size } from "./format.js";
import { cardModelOf, gpuTiles, unheldState } from "./gpu-tiles.js";
import { idOf, pageOf } from "./job-table.js";
import { nodePill, troublesOf } from "./node.js";
import { answerCard, filterBox, fitsFilter, legend, nodeLink, pager } from "./parts.js";
import { linkTo, pageNumber } from "./view.js";

/** @import {Live} from "./feed.js" */
/** @import {ClusterNode, Job} from "./types.js" */

const NODES_IN_PAGE = 60;
const MOST_RUNNING_COUNTED = 200;
const POOR_UTILISATION = 30;
const WEEK_MS = 7 * 86_400_000;

/** @param {ClusterNode[]} nodes */
function freeCpusAnswer(nodes) {
  const usable = nodes.filter((node) => node.state === "online" && !node.reservation);
  const cpus = usable.reduce((sum, node) => sum + node.cpus - node.cpus_used - node.cpus_fenced, 0);
  return answerCard("Is a GPU free?", "No GPUs here", "", `${counted(cpus, "CPU")} free`);
}

/** @param {ClusterNode[]} nodes */
function freeAnswer(nodes) {
  const question = "Is a GPU free?";
  const gpus = nodes.flatMap((node) => node.gpus);
  if (gpus.length === 0) return freeCpusAnswer(nodes);

  const free = gpus.filter((gpu) => gpu.free);
  const reserved = gpus.filter((gpu) => gpu.state === "reserved").length;
  if (free.length > 0) {
    const kinds = [...Map.groupBy(free, (gpu) => gpu.model)].map(
      ([model, own]) => `${own.length} × ${model}`,
    );
    const aside = reserved > 0 && `; ${reserved} reserved`;
    return answerCard(
      question,
      `${free.length} of ${gpus.length} free`,
      "good",
      kinds.join(", "),
      aside,
    );
  }

  const reservation = nodes.find((node) => node.reservation && node.gpus.length > 0)?.reservation;
  if (reservation && reserved > 0) {
    const answer = reserved === gpus.length ? "All reserved" : `None free, ${reserved} reserved`;
    return answerCard(
      question,
      answer,
      "warn",
      describeReservation(reservation, `until ${clock(reservation.until)}`),
    );
  }
  return answerCard(
    question,
    "None free",
    "warn",
    h("a", { href: linkTo("timeline") }, "See when they come free"),
  );
}

/** @param {Job} job */
function named(job) {
  return h("a", { href: pageOf(job) }, `${job.name} (${idOf(job)})`);
}

/** @param {Live} live */
function startAnswer(live) {
  const question = "When will my job start?";
  const { jobs, tasks } = live.page("waiting");
  const [next] = jobs;
  if (!next) return answerCard(question, "None is waiting", "", "Queue one with berth submit");
  const start = next.likely_start ?? next.estimated_start;
  if (!start) return answerCard(question, "Not known", "warn", named(next), `: ${next.status}`);

  const when = capitalised(fromNow(start, live.now));
  const limit = next.estimated_start;
  const latest = limit && limit !== start && `, or ${clock(limit)} if jobs run to their limits`;
  const more = tasks > 1 && `, and ${(tasks - 1).toLocaleString("en")} more after it`;
  return answerCard(question, when, "info", named(next), `, about ${clock(start)}`, latest, more);
}

/** @param {Live} live */
function useAnswer(live) {
  const question = "Is my job using what it holds?";
  const { jobs, total } = live.page("running");
  if (total === 0)
    return answerCard(question, "None is running", "", "Its GPUs' load will show here");
  const measured = jobs.filter((job) => job.gpu_busy_percent !== null);
  if (measured.length === 0)
    return answerCard(question, `${total} running`, "", "No GPU's load has been measured");

  const busy = (/** @type {Job} */ job) => job.gpu_busy_percent ?? 0;
  const gpus = measured.reduce((sum, job) => sum + job.gpus, 0);
  const mean = Math.round(measured.reduce((sum, job) => sum + job.gpus * busy(job), 0) / gpus);
  const scope = `Over ${total > jobs.length ? "the first of your" : "your"} ${counted(gpus, "GPU")}`;
  const [least] = measured.toSorted((one, other) => busy(one) - busy(other));
  if (busy(least) >= POOR_UTILISATION) return answerCard(question, `${mean}% busy`, "good", scope);

  const trouble = least.idle ? " is idle" : ` is at ${busy(least)}%`;
  return answerCard(question, `${mean}% busy`, "warn", `${scope}; `, named(least), trouble);
}

/**
 * The operators' notice, and maintenance in the coming week.
 * @param {Live} live
 */
function announcements({ site, now }) {
  const isNear = (/** @type {string} */ start) =>
    Date.parse(start) > now && Date.parse(start) < now + WEEK_MS;
  const coming = site.reservations
    .filter(({ maintenance, start }) => maintenance && isNear(start))
    .map(
      (one) =>
        `${describeReservation(one, `from ${clock(one.start)} to ${clock(one.end)}`)} (${counted(one.nodes.length, "node")})`,
    );
  const lines = site.notice ? [site.notice, ...coming] : coming;
  return (
    lines.length > 0 &&
    h(
      "section.card.announcement",
      { "data-key": "announcements" },
      lines.map((line) => h("p", {}, line)),
    )
  );
}

/** @param {ClusterNode} node */
function hardwareText({ gpus }) {
  if (gpus.length === 0) return "no GPUs";
  const [first] = gpus;
  const models = [...new Set(gpus.map(cardModelOf))].join(", ");
  const isUniform = gpus.every((gpu) => gpu.model === first.model && !gpu.slice);
  return isUniform && first.memory_mib ? `${models} · ${size(first.memory_mib)}` : models;
}

/**
 * @param {ClusterNode} node
 * @param {string} me
 */
function nodeCard(node, me) {
  const [trouble] = troublesOf(node);
  const { reservation } = node;
  const remark =
    trouble ??
    (reservation && describeReservation(reservation, `until ${clock(reservation.until)}`));
  const heading = h(
    "div.bar",
    {},
    h("h3", {}, nodeLink(node.name)),
    h("span.muted", {}, hardwareText(node)),
    (node.state !== "online" || reservation) && nodePill(node),
    h("span.muted.rest", {}, `${node.cpus_used}/${node.cpus} CPUs`),
  );
  return h(
    "section.card.node",
    { "data-key": node.name },
    heading,
    remark && h("p.remark", {}, remark),
    gpuTiles(node, me),
  );
}

/** @param {ClusterNode} node */
function searchedTexts(node) {
  const ofGpus = node.gpus.flatMap((gpu) => [
    gpu.model,
    ...(gpu.holders.length > 0 ? gpu.holders.map(({ user }) => user) : [unheldState(node, gpu)]),
  ]);
  return [node.name, node.state, ...node.queues, ...ofGpus];
}

/** @type {import("./view.js").View} */
export const map = {
  title: "GPUs",

  topics: ({ me }) => ({
    nodes: true,
    pages: {
      waiting: { user: me.user, state: "pending", limit: 1 },
      running: { user: me.user, state: "running", limit: MOST_RUNNING_COUNTED },
    },
  }),

  render({ me, choices, live }) {
    const nodes = [...live.nodes.values()].filter((node) => node.role === "compute");
    const picked = nodes.filter((node) => fitsFilter(choices, searchedTexts(node)));
    const page = pageNumber(choices);
    const shown = picked.slice(page * NODES_IN_PAGE, (page + 1) * NODES_IN_PAGE);
    const licenses = Object.entries(live.site.licenses).map(
      ([name, { used, total }]) => `${name}: ${used} of ${total} in use`,
    );
    const bar = h(
      "div.bar",
      { "data-key": "filter" },
      h("h1", {}, counted(nodes.length, "node")),
      filterBox("Node, model, user or “free”", choices),
      h("span.muted", {}, licenses.join(", ")),
      legend([
        ["free", "green"],
        ["yours", "violet"],
        ["others'", "blue"],
        ["held idle", "gold"],
      ]),
    );
    return [
      announcements(live),
      h("div.columns", {}, freeAnswer(nodes), startAnswer(live), useAnswer(live)),
      bar,
      h(
        "div.nodes",
        {},
        shown.map((node) => nodeCard(node, me.user)),
      ),
      shown.length === 0 && h("p.empty", {}, "No node fits the filter."),
      pager(page, NODES_IN_PAGE, picked.length),
    ];
  },
};
