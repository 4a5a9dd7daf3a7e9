// The first view: the three answers, and every GPU.
import { ask } from "./api.js";
import { h } from "./dom.js";
import { answerCard, clock, counted, filterBox, fromNow, idOf, legend, linkTo, meter, size } from "./parts.js";

/** @import {Gpu, Host, Job, Page} from "./api.js" */

/**
 * @param {Host} host
 * @param {Gpu} gpu
 */
function isFree(host, gpu) {
  return gpu.state === "free" && host.state === "online";
}

/** @param {Host[]} hosts */
function freeAnswer(hosts) {
  const question = "Is a GPU free?";
  const all = hosts.flatMap((host) => host.gpus).length;
  if (all === 0) {
    const cpus = hosts.reduce((sum, host) => sum + (host.state === "online" ? host.cpus - host.cpus_used : 0), 0);
    return answerCard(question, "No GPUs here", "", `${counted(cpus, "CPU")} free`);
  }
  /** @type {Map<string, number>} */
  const models = new Map();
  const free = hosts.flatMap((host) => host.gpus.filter((gpu) => isFree(host, gpu)));
  for (const { model } of free) models.set(model, (models.get(model) ?? 0) + 1);
  const kinds = [...models].map(([model, count]) => `${count} × ${model}`).join(", ");
  if (free.length > 0) return answerCard(question, `${free.length} of ${all} free`, "good", kinds);
  return answerCard(question, "None free", "warn", h("a", { href: "#/timeline" }, "See when they come free"));
}

/** @param {Job} job */
function named(job) {
  return h("a", { href: linkTo(idOf(job)) }, `${job.name} (${idOf(job)})`);
}

/** @param {Page} waiting */
function startAnswer({ jobs: [next], tasks, now }) {
  const question = "When will my job start?";
  if (!next) return answerCard(question, "None is waiting", "", "Queue one with berth submit");
  const more = tasks > 1 && `, and ${tasks - 1} more after it`;
  if (!next.estimated_start) return answerCard(question, "Not known", "warn", named(next), `: ${next.status}`);
  const when = fromNow(next.estimated_start, now);
  return answerCard(question, when[0].toUpperCase() + when.slice(1), "info", named(next), `, about ${clock(next.estimated_start)}`, more);
}

/** @param {Page} running */
function useAnswer({ jobs, total }) {
  const question = "Is my job using what it holds?";
  if (total === 0) return answerCard(question, "None is running", "", "Its GPUs' load will show here");
  const measured = jobs.filter((job) => job.gpu_busy_percent !== null);
  if (measured.length === 0) return answerCard(question, `${total} running`, "", "No GPU's load has been measured");
  const gpus = measured.reduce((sum, job) => sum + job.gpus, 0);
  const mean = Math.round(measured.reduce((sum, job) => sum + job.gpus * (job.gpu_busy_percent ?? 0), 0) / gpus);
  const [least] = measured.toSorted((one, other) => (one.gpu_busy_percent ?? 0) - (other.gpu_busy_percent ?? 0));
  const poor = (least.gpu_busy_percent ?? 0) < 30;
  const detail = poor ? [named(least), least.idle ? " is idle" : ` is at ${least.gpu_busy_percent}%`] : [];
  return answerCard(question, `${mean}% busy`, poor ? "warn" : "good", `Over your ${counted(gpus, "GPU")}`, poor && "; ", ...detail);
}

/**
 * @param {Host} host
 * @param {Gpu} gpu
 * @param {string} me
 */
function tile(host, gpu, me) {
  const title = `${host.name} GPU ${gpu.index}, ${gpu.model}`;
  if (!gpu.job) {
    if (isFree(host, gpu)) return h("div.gpu.free", { title }, "free");
    const word = { fenced: "fenced", outside_use: "in other use" }[gpu.state] ?? host.state;
    return h("div.gpu.out", { title: `${title}: ${gpu.fault ?? word}` }, word);
  }
  const { busy_percent: busy, memory_used_mib: memory } = gpu;
  const load = gpu.idle ? "idle" : `${busy}%`;
  const kind = gpu.idle ? "idle" : gpu.user === me ? "own" : "";
  return h(`a.gpu.${kind}`, { href: linkTo(gpu.job), title: `${title}: job ${gpu.jobs.join(", ")}`, "data-stop": true },
    h("b", {}, gpu.user, gpu.jobs.length > 1 && ` +${gpu.jobs.length - 1}`),
    busy === null || memory === null
      ? h("small", {}, `job ${gpu.job}`)
      : [h("small", {}, h("span", {}, load), h("span", {}, size(memory))), meter(busy), meter((100 * memory) / (gpu.memory_mib || memory || 1), "memory")]);
}

/**
 * @param {Host} host
 * @param {string} me
 */
function nodeCard(host, me) {
  const [first] = host.gpus;
  return h("section.card.node", {},
    h("div.bar", {},
      h("h3", {}, host.name),
      h("span.muted", {}, first ? `${first.model}${first.memory_mib ? ` · ${size(first.memory_mib)}` : ""}` : "no GPUs"),
      host.state !== "online" && h("span.pill.bad", { title: host.drain_reason }, host.state),
      h("span.muted.rest", {}, `${host.cpus_used}/${host.cpus} CPUs`)),
    h("div.gpus", { style: `--across: ${Math.min(Math.max(host.gpus.length, 2), 4)}` }, host.gpus.map((gpu) => tile(host, gpu, me))));
}

/** @type {import("./parts.js").View} */
export const map = {
  title: "GPUs",
  live: true,
  async render({ me, choices }) {
    const [{ nodes }, waiting, running] = await Promise.all([
      ask("nodes"),
      ask("jobs", { user: me.user, state: "pending", limit: 1 }),
      ask("jobs", { user: me.user, state: "running", limit: 200 }),
    ]);
    const hosts = /** @type {Host[]} */ (nodes).filter((host) => host.role === "compute");
    const words = (choices.q ?? "").toLowerCase().split(" ");
    const shown = hosts.filter((host) => {
      const facts = host.gpus.flatMap((gpu) => [gpu.model, gpu.user, isFree(host, gpu) ? "free" : ""]);
      const text = [host.name, host.state, ...host.queues, ...facts].join(" ").toLowerCase();
      return words.every((word) => text.includes(word));
    });
    return [
      h("div.columns", {}, freeAnswer(hosts), startAnswer(waiting), useAnswer(running)),
      h("div.bar", {}, h("h1", {}, counted(hosts.length, "node")), filterBox("Node, model, user or “free”", choices),
        legend([["free", "green"], ["yours", "violet"], ["others'", "blue"], ["held idle", "gold"]])),
      h("div.nodes", {}, shown.map((host) => nodeCard(host, me.user))),
      shown.length === 0 && h("p.empty", {}, "No node fits the filter."),
    ];
  },
};
