// What a job has used over its run.
import { h } from "./dom.js";
import { clock, clockWithSeconds, figure, size } from "./format.js";
import { plotCard, TONES } from "./plot.js";

/** @import {Job} from "./types.js" */
/** @typedef {{busy_percent: ?number, memory_mib: ?number}} GpuSample */
/** @typedef {{at: string, cpus_busy: ?number, memory_mib: number, gpus: GpuSample[]}} Sample */

const SHORT_RUN_MS = 600_000;

/**
 * One line for each of the job's GPUs.
 * @param {Job} job
 * @param {Sample[]} samples
 * @param {(gpu: GpuSample) => ?number} valueOf
 */
function gpuSeries({ allocation }, samples, valueOf) {
  const labels = allocation.flatMap(({ node, gpus }) =>
    gpus.map((index) => (allocation.length > 1 ? `${node}:${index}` : `GPU ${index}`)),
  );
  const series = labels.map((label, index) => ({
    label,
    tone: TONES[index % TONES.length],
    values: samples.map(({ gpus }) => (gpus[index] ? valueOf(gpus[index]) : null)),
  }));
  return series.filter(({ values }) => values.some((value) => value !== null));
}

/**
 * @param {Job} job
 * @param {Sample[]} samples
 */
export function jobPlots(job, samples) {
  if (samples.length === 0) {
    return (
      job.state === "running" && h("p.card.empty", {}, "Its plots appear after its first sample.")
    );
  }

  const xs = samples.map(({ at }) => Date.parse(at));
  const axis = { xs, xLabel: xs[xs.length - 1] - xs[0] < SHORT_RUN_MS ? clockWithSeconds : clock };
  const single = (/** @type {(number | null)[]} */ values) => [{ label: "", tone: "blue", values }];
  const busy = gpuSeries(job, samples, (gpu) => gpu.busy_percent);
  // In GiB, so that the plot's top is a round number of those.
  const gpuMemory = gpuSeries(job, samples, (gpu) => gpu.memory_mib && gpu.memory_mib / 1024);
  const held = job.allocation.reduce((sum, node) => sum + node.memory_mib, 0);
  return h(
    "div.quarters",
    { "data-key": "plots" },
    busy.length > 0 &&
      plotCard({
        ...axis,
        title: "GPU utilisation",
        series: busy,
        top: 100,
        yLabel: (y) => `${y}%`,
      }),
    gpuMemory.length > 0 &&
      plotCard({ ...axis, title: "GPU memory", series: gpuMemory, yLabel: (y) => size(y * 1024) }),
    plotCard({
      ...axis,
      title: `CPUs busy, of ${job.cpus}`,
      series: single(samples.map((one) => one.cpus_busy)),
      top: job.cpus,
      yLabel: figure,
    }),
    plotCard({
      ...axis,
      title: held ? `Memory, of ${size(held)}` : "Memory",
      series: single(samples.map((one) => one.memory_mib)),
      top: held,
      yLabel: size,
    }),
  );
}
