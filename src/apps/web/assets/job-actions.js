// The buttons of a job's page, and what each does.
import { ask, jobRoute } from "./api.js";
import { h } from "./dom.js";
import { counted } from "./format.js";
import { failedCount, taskCount } from "./job-array.js";
import { actionButton, askingButton, jobLink } from "./parts.js";

/** @import {Job, Me, TaskCount} from "./types.js" */
/** @import {Place} from "./view.js" */

/** @type {Record<string, string>} */
const PARTICIPLES = {
  cancel: "cancelled",
  hold: "held",
  release: "released",
  approve: "approved",
  requeue: "requeued",
  rerun: "submitted again",
  "rerun-failed": "submitted again",
};

/**
 * @param {string} action one that must be confirmed
 * @param {TaskCount[]} counts empty unless the page is of an array
 */
function confirmation(action, counts) {
  const all = counts.length > 0 ? `all ${counted(taskCount(counts), "task")}` : "it";
  const [question, yes] = {
    cancel: [counts.length > 0 ? "Cancel every unfinished task?" : "", "Yes, cancel it"],
    requeue: [`Start ${all} afresh, under the same id?`, "Yes, requeue it"],
    rerun: [`Submit ${all} again, as a new job?`, "Yes, submit it"],
  }[action] ?? [
    `Submit the ${counted(failedCount(counts), "failed task")} again, as a new job?`,
    "Yes, submit it",
  ];
  const no = action === "cancel" ? "Keep it" : "Leave it";
  return h(
    "span.bar.rest",
    {},
    h("span", {}, question),
    actionButton(action, yes, "risky"),
    askingButton("", no),
  );
}

/** @param {Me} me */
function approval(me) {
  if (me.may_operate) return actionButton("approve", "Approve", "main");
  return (
    me.operator &&
    h("span.muted", {}, "To approve it, sign in with ", h("code", {}, "berth token --operate"))
  );
}

/**
 * @param {Place} place
 * @param {Job} job
 * @param {Job[]} unfinished the job itself, or some of the array's rows
 * @param {TaskCount[]} counts empty unless the page is of an array
 */
export function jobButtons({ me, asking }, job, unfinished, counts) {
  if (asking) return confirmation(asking, counts);

  const isOwn = me.user === job.user;
  const waiting = unfinished.find(({ state }) => state === "pending");
  const isStoppable =
    (isOwn || me.operator) && unfinished.some(({ state }) => state !== "stopping");
  const isHeld = waiting?.reason?.startsWith("held");
  return h(
    "span.bar.rest",
    {},
    waiting?.reason === "approval" && approval(me),
    isStoppable &&
      waiting &&
      (isHeld ? actionButton("release", "Release") : actionButton("hold", "Hold")),
    (isOwn || me.may_operate) && job.started && askingButton("requeue", "Requeue…"),
    isOwn && failedCount(counts) > 0 && askingButton("rerun-failed", "Rerun failed tasks…"),
    isOwn && askingButton("rerun", "Rerun…"),
    isStoppable && askingButton("cancel", "Cancel…", "risky"),
  );
}

/**
 * @param {string} action
 * @param {Place} place
 * @returns {import("./operation.js").Operation}
 */
export function jobOperation(action, { subject }) {
  const route = jobRoute(subject);
  return {
    subject: `Job ${subject}`,
    participle: PARTICIPLES[action],
    async run() {
      if (!action.startsWith("rerun")) {
        await ask(`${route}/${action}`, {}, "");
        return;
      }
      const { id } = await ask(`${route}/rerun`, { failed: action === "rerun-failed" }, "");
      return [`Job ${subject} was submitted again, as `, jobLink(`${id}`, `job ${id}`), "."];
    },
  };
}
