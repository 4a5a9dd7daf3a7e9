// The queue and the finished jobs, a page at a time. The controller does the filtering.
import { h } from "./dom.js";
import { counted } from "./format.js";
import { FAILED_STATES, finishedTable, idOf, unfinishedTable } from "./job-table.js";
import { choice, filterBox, pageButtons, pager, tableCard } from "./parts.js";
import { pageNumber } from "./view.js";

/** @import {Job} from "./types.js" */
/** @import {Query} from "./api.js" */
/** @import {Context, Place, View} from "./view.js" */

const JOBS_IN_PAGE = 50;
const JOB_ID = /^\d{1,12}(_\d{1,6})?$/;

/**
 * The choices of jobs. Each has a filter for the unfinished jobs, or one for the finished ones.
 * @type {{value: string, text: string, unfinished?: Query, finished?: Query}[]}
 */
const KINDS = [
  { value: "", text: "Running and waiting", unfinished: {} },
  { value: "running", text: "Running", unfinished: { state: "running,stopping" } },
  { value: "pending", text: "Waiting", unfinished: { state: "pending" } },
  { value: "approval", text: "Waiting for approval", unfinished: { approval: true } },
  { value: "finished", text: "Finished", finished: {} },
  { value: "failed", text: "Failed", finished: { state: FAILED_STATES.join(",") } },
];

/** @param {Place} place */
function filtersFor({ me, choices }) {
  const words = (choices.q ?? "").trim();
  const common = { q: words, user: choices.whose ? me.user : "" };
  const kind = KINDS.find(({ value }) => value === (choices.which ?? ""));
  // A search with no other choice is for any job at all.
  const searchesAll = !kind || (!choices.which && words !== "");
  const { unfinished, finished } = searchesAll ? { unfinished: {}, finished: {} } : kind;
  return {
    unfinished: unfinished && { ...common, ...unfinished },
    finished: finished && { ...common, ...finished },
  };
}

/**
 * @param {Context} context
 * @param {Query} filter
 * @param {string} version changes when a job that the filter picks may have finished
 * @param {string} [title]
 */
export function finishedCard({ choices, live, loader }, filter, version, title = "Finished") {
  const page = pageNumber(choices, "older");
  const query = { ...filter, offset: page * JOBS_IN_PAGE, limit: JOBS_IN_PAGE };
  const freshness = { version, restMs: 2000 };
  const { data, isCurrent, refusal } = loader.load("finished", query, freshness);
  const found = isCurrent ? data : undefined;

  // The job with that very id comes first, and at once, however long the history is.
  const { q: words, ...rest } = filter;
  const byId =
    page === 0 &&
    JOB_ID.test(`${words}`) &&
    loader.load("finished", { ...rest, job: words, limit: 1 }, { ...freshness, name: "by id" });
  /** @type {Job[]} */
  const exact = byId && byId.isCurrent ? (byId.data?.jobs ?? []) : [];
  const isOther = (/** @type {Job} */ job) => exact.every((one) => idOf(one) !== idOf(job));
  const jobs = [...exact, ...(found?.jobs.filter(isOther) ?? [])];

  const range = found?.jobs.length ? `${query.offset + 1}–${query.offset + found.jobs.length}` : "";
  return tableCard(
    title,
    jobs.length > 0 && finishedTable(jobs, live.now),
    found && jobs.length === 0 && h("p.empty", {}, "No finished job to show."),
    !found && h("p.empty", {}, refusal?.message ?? "Searching…"),
    pageButtons("older", page, found?.more ?? false, range),
  );
}

/**
 * @param {Context} context
 * @param {boolean} hasFinishedBelow
 */
function unfinishedCard({ choices, live }, hasFinishedBelow) {
  const { jobs, total } = live.page("queue");
  const excuse = hasFinishedBelow ? "No running or waiting job fits." : "No job to show.";
  return h(
    "section.card.flush",
    { "data-key": "queue" },
    jobs.length > 0 ? unfinishedTable(jobs, live.now) : h("p.empty", {}, excuse),
    pager(pageNumber(choices), JOBS_IN_PAGE, total),
  );
}

/** @type {View} */
export const queue = {
  title: "Queue",

  topics(place) {
    const { unfinished, finished } = filtersFor(place);
    const offset = pageNumber(place.choices) * JOBS_IN_PAGE;
    // A page with no rows still tells when one of its jobs has finished.
    const queue = unfinished
      ? { ...unfinished, offset, limit: JOBS_IN_PAGE }
      : { ...finished, limit: 0 };
    return { pages: { queue } };
  },

  render(context) {
    const { choices, live } = context;
    const { unfinished, finished } = filtersFor(context);
    const { tasks, endings } = live.page("queue");
    const bar = h(
      "div.bar",
      {},
      h("h1", {}, "Queue"),
      filterBox("Id, name, user, queue or node", choices),
      choice("whose", "Whose jobs", choices.whose ?? "", [
        ["", "Everyone's"],
        ["mine", "Mine"],
      ]),
      choice(
        "which",
        "Which jobs",
        choices.which ?? "",
        KINDS.map(({ value, text }) => [value, text]),
      ),
      unfinished && h("span.muted.rest", {}, `${counted(tasks, "job")} in the queue`),
    );
    return [
      bar,
      unfinished && unfinishedCard(context, Boolean(finished)),
      finished && finishedCard(context, finished, endings),
    ];
  },
};
