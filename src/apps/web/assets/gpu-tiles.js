// A node's GPUs as tiles: who holds each, and how hard it works.
import { h } from "./dom.js";
import { counted, size } from "./format.js";
import { meter } from "./parts.js";
import { linkTo } from "./view.js";

/** @import {ClusterNode, Gpu} from "./types.js" */

/**
 * "1g.10gb". It comes last in the name of a slice's model.
 * @param {Gpu} gpu
 */
function profileOf(gpu) {
  return gpu.model.slice(gpu.model.lastIndexOf(" ") + 1);
}

/**
 * The model of the card that the GPU is, or is a slice of.
 * @param {Gpu} gpu
 */
export function cardModelOf(gpu) {
  return gpu.slice ? gpu.model.replace(/ MIG \S+$/, "") : gpu.model;
}

/**
 * Of a GPU that no job holds.
 * @param {ClusterNode} node
 * @param {Gpu} gpu
 */
export function unheldState(node, gpu) {
  if (gpu.free) return "free";
  if (gpu.fault) return "fenced";
  if (gpu.state === "outside_use") return "in other use";
  return node.state === "online" ? "reserved" : node.state;
}

/** @param {Gpu} gpu */
export function loadText(gpu) {
  if (gpu.hung) return "hung";
  if (gpu.idle) return "idle";
  return gpu.busy_percent === null ? "" : `${gpu.busy_percent}%`;
}

/**
 * Of a slice, only the memory can be read.
 * @param {Gpu} gpu
 */
function loadOf(gpu) {
  const { busy_percent: busy, memory_used_mib: memory } = gpu;
  if (memory === null) return [h("small", {}, `job ${gpu.holders[0].job}`)];
  return [
    h("small", {}, h("span", {}, loadText(gpu)), h("span", {}, size(memory))),
    busy !== null && meter(busy),
    meter((100 * memory) / (gpu.memory_mib || memory || 1), "memory"),
  ];
}

/**
 * @param {Gpu} gpu
 * @param {string} me
 */
function toneOf(gpu, me) {
  if (gpu.fault) return "faulty";
  if (gpu.idle || gpu.hung) return "idle";
  return gpu.holders.some(({ user }) => user === me) ? "own" : "";
}

/**
 * @param {ClusterNode} node
 * @param {Gpu} gpu
 * @param {string} me
 */
function tile(node, gpu, me) {
  const title = `${node.name} GPU ${gpu.index}, ${gpu.model}`;
  const profile = gpu.slice && h("small.kind", {}, profileOf(gpu));
  const { holders } = gpu;
  if (holders.length === 0) {
    const state = unheldState(node, gpu);
    return h(
      gpu.free ? "div.gpu.free" : "div.gpu.out",
      { title: `${title}: ${gpu.fault ?? state}` },
      state,
      profile,
    );
  }

  const users = [...new Set(holders.map(({ user }) => user))];
  const left = Math.max(gpu.memory_mib - gpu.memory_shared_mib, 0);
  const attributes = {
    href: holders.length > 1 ? linkTo("node", node.name) : linkTo("job", holders[0].job),
    title: `${title}: job ${holders.map(({ job }) => job).join(", ")}${gpu.fault ? `; ${gpu.fault}` : ""}`,
    "data-stop": true,
  };
  return h(
    `a.gpu.${toneOf(gpu, me)}`,
    attributes,
    h("b", {}, holders.length > 1 && `${counted(holders.length, "job")}: `, users.join(", ")),
    profile,
    gpu.memory_shared_mib > 0 && h("small.kind", {}, `${size(left)} left`),
    loadOf(gpu),
  );
}

/**
 * The slices of one card are kept together, in a row of their own.
 * @param {ClusterNode} node
 * @param {string} me
 */
export function gpuTiles(node, me) {
  const cards = [...Map.groupBy(node.gpus, (gpu) => gpu.slice?.card ?? gpu.uuid).values()];
  const tiles = cards.map((gpus) => {
    const own = gpus.map((gpu) => tile(node, gpu, me));
    if (!gpus[0].slice) return own[0];
    const caption = `${cardModelOf(gpus[0])}, in ${counted(gpus.length, "slice")}`;
    return h(
      "div.slices",
      { style: `--across: ${Math.min(gpus.length, 4)}` },
      h("small.muted", {}, caption),
      own,
    );
  });
  const across = Math.min(Math.max(node.gpus.length, 2), 4);
  return h("div.gpus", { style: `--across: ${across}` }, tiles);
}
