// Carries out what a button asks for, and says plainly whether it was done.
import { isPassing, Refusal } from "./api.js";
import { find, h, patch } from "./dom.js";
import { clockWithSeconds } from "./format.js";

/** @import {Child} from "./dom.js" */

/**
 * @typedef {object} Operation
 * @property {string} subject "Job 12"
 * @property {string} participle "cancelled"
 * @property {() => Promise<Child[] | void>} run may return what to say when it has succeeded
 * @property {boolean} [isHarmless] it changes nothing, so a lost answer leaves nothing in doubt
 */

let latest = 0;

/**
 * @param {string} tone
 * @param {Child[]} words
 */
function showOutcome(tone, words) {
  const dismiss = h("button.rest", { "data-dismiss": true }, "Dismiss");
  patch(find("#outcome"), [h(`div.banner.bar.${tone}`, {}, h("span", {}, words), dismiss)]);
}

export function clearOutcome() {
  patch(find("#outcome"), []);
}

/**
 * @param {Operation} operation
 * @param {unknown} problem
 * @param {string} time when the button was pressed
 */
function describeFailure({ subject, participle, isHarmless }, problem, time) {
  const wasRefused = problem instanceof Refusal && (!isPassing(problem) || problem.status === 429);
  if (wasRefused) return `${subject} was not ${participle}: ${problem.message}.`;

  const cause = `your request of ${time} got no answer`;
  return isHarmless
    ? `${subject} was not ${participle}: ${cause}. Try again.`
    : `${subject} may not have been ${participle}: ${cause}. Look at its state before you try again.`;
}

/**
 * @param {Operation} operation
 * @param {string} outage why the page is out of date, if it is
 */
export async function perform(operation, outage) {
  const { subject, participle } = operation;
  const time = clockWithSeconds(Date.now());
  // A request that was sent now could be carried out much later, or never.
  if (outage) {
    const cause = `the cluster could not be reached at ${time}`;
    showOutcome("bad", [`${subject} was not ${participle}: ${cause}. Try again.`]);
    return;
  }

  const turn = ++latest;
  clearOutcome();
  const slow = setTimeout(() => showOutcome("info", [`${subject} is being ${participle}…`]), 700);
  try {
    const words = await operation.run();
    if (turn !== latest) return;
    if (words) showOutcome("good", words);
    else clearOutcome();
  } catch (problem) {
    showOutcome("bad", [describeFailure(operation, problem, time)]);
  } finally {
    clearTimeout(slow);
  }
}
