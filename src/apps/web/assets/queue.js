// The queue, a page at a time.
import { ask } from "./api.js";
import { h } from "./dom.js";
import { choice, counted, filterBox, jobTable, pager } from "./parts.js";

const JOBS_IN_PAGE = 50;

/** @type {import("./parts.js").View} */
export const queue = {
  title: "Queue",
  live: true,
  async render({ me, choices }) {
    const page = Number(choices.page ?? 0);
    const which = choices.which ?? "";
    /** @type {import("./api.js").Page} */
    const { jobs, total, tasks, now } = await ask("jobs", {
      q: choices.q ?? "",
      user: choices.whose ? me.user : "",
      state: which === "all" ? "" : which,
      all: which === "all" ? 1 : 0,
      offset: page * JOBS_IN_PAGE,
      limit: JOBS_IN_PAGE,
    });
    return [
      h("div.bar", {}, h("h1", {}, "Queue"), filterBox("Id, name, user, queue or node", choices),
        choice("whose", "Whose jobs", choices.whose ?? "", [["", "Everyone's"], ["mine", "Mine"]]),
        choice("which", "Which jobs", which, [["", "Running and waiting"], ["running", "Running"], ["pending", "Waiting"], ["all", "With last week's"]]),
        h("span.muted.rest", {}, counted(tasks, "job"))),
      h("section.card.flush", {}, jobs.length > 0 ? jobTable(jobs, now) : h("p.empty", {}, "No job to show.")),
      pager(page, JOBS_IN_PAGE, total),
    ];
  },
};
