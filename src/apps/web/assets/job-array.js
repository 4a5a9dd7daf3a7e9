// An array as a whole: how many of its tasks are in each state, and why some have failed.
import { h } from "./dom.js";
import { counted, inWords } from "./format.js";
import { isFailure, pill } from "./job-table.js";
import { card, jobLink } from "./parts.js";

/** @import {TaskCount} from "./types.js" */

/**
 * @typedef {object} FailureGroup
 * @property {string} message
 * @property {?string} fix
 * @property {?string} evidence
 * @property {number} count
 * @property {string} tasks
 * @property {string} example
 */

const LONGEST_TASK_LIST = 200;

/** @param {string} state as `berth show` words it */
function nameOf(state) {
  return state.replaceAll(" ", "_");
}

/** @param {TaskCount[]} counts */
export function taskCount(counts) {
  return counts.reduce((sum, { count }) => sum + count, 0);
}

/** @param {TaskCount[]} counts */
export function failedCount(counts) {
  return taskCount(counts.filter(({ state }) => isFailure(nameOf(state))));
}

/** @param {TaskCount[]} counts */
export function countPills(counts) {
  return counts.map(({ state, count }) =>
    pill(nameOf(state), `${count.toLocaleString("en")} ${inWords(state)}`),
  );
}

/** @param {TaskCount[]} counts */
export function progressBar(counts) {
  const parts = counts.map(({ state, count }) => {
    const tone = isFailure(nameOf(state)) ? "failed" : nameOf(state);
    return h(`span.${tone}`, { style: `flex-grow: ${count}`, title: `${count} ${inWords(state)}` });
  });
  return h("div.progress", { "data-key": "progress" }, parts);
}

/** @param {FailureGroup} group */
function groupBlock({ message, fix, evidence, count, tasks, example }) {
  const list = tasks.length > LONGEST_TASK_LIST ? `${tasks.slice(0, LONGEST_TASK_LIST)}…` : tasks;
  return h(
    "div.finding.bad",
    {},
    h("p", {}, h("b", {}, counted(count, "task")), `: ${message}`),
    evidence && h("pre", {}, evidence),
    fix && h("p.muted", {}, `Fix: ${fix}`),
    h(
      "p.muted",
      {},
      `${count === 1 ? "Task" : "Tasks"} ${list}. `,
      jobLink(example, `Open ${example}`),
    ),
  );
}

/** @param {{failures: FailureGroup[], unread: number} | undefined} summary */
export function failuresCard(summary) {
  const title = "Why tasks failed";
  if (!summary) return card(title, h("p.muted", {}, "Reading their logs…"));
  const remark = `The logs of ${counted(summary.unread, "task")} were not read, so those are grouped by how they ended.`;
  return card(
    title,
    summary.failures.map(groupBlock),
    summary.unread > 0 && h("p.muted", {}, remark),
  );
}
