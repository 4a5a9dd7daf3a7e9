// The buttons of a job's page, and what each does.
import { ask } from "./api.js";
import { h } from "./dom.js";
import { actionButton, askingButton, jobLink } from "./parts.js";

/** @import {Job} from "./types.js" */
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

/** @type {Record<string, [string, string]>} The two answers, for an action that is confirmed. */
const ANSWERS = {
  cancel: ["Yes, cancel it", "Keep it"],
  requeue: ["Yes, start it afresh", "Leave it"],
  rerun: ["Yes, submit it again", "Leave it"],
  "rerun-failed": ["Yes, submit the failed tasks again", "Leave it"],
};

/** @param {string} subject */
export function routeOf(subject) {
  return `jobs/${encodeURIComponent(subject)}`;
}

/**
 * @param {Place} place
 * @param {Job} job
 * @param {Job[]} unfinished the job itself, or some of the array's rows
 * @param {boolean} hasFailedTasks
 */
export function jobButtons({ me, asking }, job, unfinished, hasFailedTasks) {
  if (asking) {
    const [yes, no] = ANSWERS[asking];
    return h("span.bar.rest", {}, actionButton(asking, yes, "risky"), askingButton("", no));
  }

  const isOwn = me.user === job.user;
  const waiting = unfinished.find(({ state }) => state === "pending");
  const isStoppable =
    (isOwn || me.operator) && unfinished.some(({ state }) => state !== "stopping");
  const isHeld = waiting?.reason?.startsWith("held");
  return h(
    "span.bar.rest",
    {},
    me.may_operate && waiting?.reason === "approval" && actionButton("approve", "Approve", "main"),
    isStoppable &&
      waiting &&
      (isHeld ? actionButton("release", "Release") : actionButton("hold", "Hold")),
    (isOwn || me.may_operate) && job.started && askingButton("requeue", "Requeue…"),
    isOwn && hasFailedTasks && askingButton("rerun-failed", "Rerun failed tasks…"),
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
  const route = routeOf(subject);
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
