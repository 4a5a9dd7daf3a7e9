// The queue and the finished jobs, a page at a time. The controller does the filtering.
import { h } from "./dom.js";
import { counted } from "./format.js";
import { finishedTable, unfinishedTable } from "./job-table.js";
import { choice, filterBox, pageButtons, pager, tableCard } from "./parts.js";
import { pageNumber } from "./view.js";

/** @import {Query} from "./api.js" */
/** @import {Context, Place, View} from "./view.js" */

const JOBS_IN_PAGE = 50;
const FAILED_STATES = "failed,timed_out,node_failed,out_of_memory";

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
  { value: "failed", text: "Failed", finished: { state: FAILED_STATES } },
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
    common,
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
  const { data, isLoading, refusal } = loader.load("finished", query, {
    version,
    everyMs: 30_000,
    restMs: 3000,
  });

  const excuse =
    refusal?.message ?? (isLoading || !data ? "Searching…" : "No finished job to show.");
  if (!data?.jobs.length) {
    return tableCard(title, h("p.empty", {}, excuse), pageButtons("older", page, false, ""));
  }
  const range = `${query.offset + 1}–${query.offset + data.jobs.length}`;
  return tableCard(
    title,
    finishedTable(data.jobs, live.now),
    pageButtons("older", page, data.more, range),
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
    const { common, unfinished } = filtersFor(place);
    const offset = pageNumber(place.choices) * JOBS_IN_PAGE;
    // Even with no rows, the count tells when a job has finished.
    return {
      pages: {
        queue: unfinished
          ? { ...unfinished, offset, limit: JOBS_IN_PAGE }
          : { ...common, limit: 0 },
      },
    };
  },

  render(context) {
    const { choices, live } = context;
    const { unfinished, finished } = filtersFor(context);
    const { tasks } = live.page("queue");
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
      finished && finishedCard(context, finished, `${tasks}`),
    ];
  },
};
