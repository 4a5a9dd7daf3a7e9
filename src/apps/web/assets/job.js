// The page of one job, of one task, or of a whole array.
//
// The server pushes the job's row for as long as it is unfinished. Everything else on the page is
// fetched, and is fetched again when that row changes or goes.
import { jobRoute } from "./api.js";
import { h } from "./dom.js";
import { eventsCard, jobOfEvent, nodesOfEvent } from "./events.js";
import { jobButtons, jobOperation } from "./job-actions.js";
import { countPills, failedCount, failuresCard, progressBar, taskCount } from "./job-array.js";
import {
  endCard,
  findingsCard,
  hasLaunched,
  requestCard,
  runCard,
  runsCard,
  stepsCard,
  waitCard,
} from "./job-cards.js";
import { jobPlots } from "./job-plots.js";
import { isFinished, statePill, unfinishedTable } from "./job-table.js";
import "./log.js";
import { pager, tableCard } from "./parts.js";
import { finishedCard } from "./queue.js";
import { pageNumber } from "./view.js";

/** @import {Job, TaskCount} from "./types.js" */
/** @import {Context} from "./view.js" */

const TASKS_IN_PAGE = 20;

/**
 * Changes when the job, or any task of the array, comes to a new state.
 * @param {Context} context
 */
function versionOf({ live }) {
  const { jobs, total, tasks, endings } = live.page("rows");
  const states = jobs.map((job) => [
    job.array_tasks,
    job.state,
    job.reason,
    job.run,
    job.suspended,
  ]);
  return JSON.stringify([total, tasks, endings, states]);
}

/**
 * Why a job waits changes with the other jobs, and that mostly shows in its estimated start.
 * @param {Job} job
 */
function freshnessOfWait({ reason, estimated_start: start, gpus, cpus, queue, walltime_s: limit }) {
  const minute = start?.slice(0, "2027-01-30T14:00".length);
  return {
    version: JSON.stringify([reason, minute, gpus, cpus, queue, limit]),
    everyMs: 10_000,
    restMs: 5000,
  };
}

/**
 * The job's own row, unless it has finished or the page is about several tasks.
 * @param {Context} context
 */
function pushedRow({ subject, live }) {
  const { jobs, tasks } = live.page("rows");
  if (tasks !== 1 || jobs.length !== 1) return null;
  const isOfWholeArray =
    jobs[0].array_tasks && (subject === `${jobs[0].id}` || subject.endsWith("]"));
  return isOfWholeArray ? null : jobs[0];
}

/**
 * @param {Context} context
 * @param {Job} job
 * @param {...(import("./dom.js").Child | import("./dom.js").Child[])} rest
 */
function heading({ subject }, job, ...rest) {
  return h("div.bar", {}, h("h1", {}, h("span.muted", {}, `${subject} `), job.name), ...rest);
}

/**
 * @param {Context} context
 * @param {Job} job
 */
function singleJob(context, job) {
  const { subject, live, loader } = context;
  const route = jobRoute(subject);
  const version = versionOf(context);
  const isWaiting = job.state === "pending";
  const isRunning = !isWaiting && !isFinished(job);

  const whyFreshness = isWaiting ? freshnessOfWait(job) : { version };
  const why = isRunning ? undefined : loader.load(`${route}/why`, {}, whyFreshness).data;
  const whileRunning = { version, everyMs: isRunning ? 4000 : Infinity };
  const history = hasLaunched(job) && loader.load(`${route}/history`, {}, whileRunning).data;
  const steps = job.started ? loader.load(`${route}/steps`, {}, whileRunning).data : undefined;
  const events = loader.load(`${route}/events`, {}, { version, everyMs: 30_000 }).data;

  const { stdout, stderr, state, run } = job;
  return [
    heading(
      context,
      job,
      statePill(job),
      h("span.muted", {}, job.status),
      jobButtons(context, job, live.page("rows").jobs, []),
    ),
    h(
      "div.columns",
      {},
      isWaiting ? waitCard(job, why, job.array_tasks !== null) : endCard(why),
      runCard(job, live.now),
      requestCard(job),
      findingsCard(job),
    ),
    history && jobPlots(job, history.samples),
    h("job-log", {
      "data-key": "log",
      job: subject,
      state,
      run,
      stdout: stdout ?? "",
      stderr: stderr ?? "",
    }),
    runsCard(job, live.now),
    stepsCard(steps, subject, live.now),
    eventsCard(events, nodesOfEvent, `berth events --job ${subject}`),
  ];
}

/**
 * @param {Context} context
 * @param {Job} job
 * @param {TaskCount[]} counts
 */
function wholeArray(context, job, counts) {
  const { subject, choices, live, loader } = context;
  const route = jobRoute(subject);
  const version = versionOf(context);
  const { jobs, total, tasks } = live.page("rows");
  const [waiting] = live.page("waiting").jobs;
  const failed = failedCount(counts);
  const hasFinishedTasks = taskCount(counts) > tasks;

  const failures =
    failed > 0 && loader.load(`${route}/tasks`, {}, { version: `${failed}`, restMs: 10_000 });
  const waitingTask = waiting && jobRoute(`${waiting.id}_${parseInt(waiting.array_tasks ?? "")}`);
  // By name, or each task that starts would make it a new route, which is fetched at once.
  const why =
    waiting && loader.load(`${waitingTask}/why`, {}, { ...freshnessOfWait(waiting), name: "why" });
  const events = loader.load(
    `${route}/events`,
    {},
    { version, everyMs: 30_000, restMs: 3000 },
  ).data;
  const unfinished = waiting ? [waiting, ...jobs] : jobs;
  return [
    heading(context, job, countPills(counts), jobButtons(context, job, unfinished, counts)),
    progressBar(counts),
    h(
      "div.columns",
      {},
      waiting && waitCard(waiting, why.data),
      requestCard(job),
      findingsCard(job),
    ),
    failures && failuresCard(failures.data),
    total > 0 &&
      tableCard(
        "Tasks in the queue",
        unfinishedTable(jobs, live.now),
        pager(pageNumber(choices), TASKS_IN_PAGE, total),
      ),
    hasFinishedTasks &&
      finishedCard(context, { job: subject }, live.page("rows").endings, "Finished tasks"),
    eventsCard(events, jobOfEvent, `berth events --job ${subject}`),
  ];
}

/** @type {import("./view.js").View} */
export const job = {
  title: "Job",

  topics: ({ subject, choices }) => ({
    pages: {
      rows: { job: subject, offset: pageNumber(choices) * TASKS_IN_PAGE, limit: TASKS_IN_PAGE },
      waiting: { job: subject, state: "pending", limit: 1 },
    },
  }),

  render(context) {
    // The feed has been refused, and says why.
    if (context.live.now === 0) return [];

    const row = pushedRow(context);
    const route = jobRoute(context.subject);
    if (row) {
      context.loader.keep(route, row);
      return singleJob(context, row);
    }

    const { data, refusal } = context.loader.load(
      route,
      { tasks: false },
      { version: versionOf(context), restMs: 1000 },
    );
    if (!data) return [refusal && h("p.card.empty", {}, refusal.message)];
    const counts = data.task_counts ?? [];
    return taskCount(counts) > 1 ? wholeArray(context, data, counts) : singleJob(context, data);
  },

  operation: jobOperation,
};
