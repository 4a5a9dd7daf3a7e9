// What has happened to a job or a node, as `berth events` lists it.
import { h } from "./dom.js";
import { clockWithSeconds, inWords } from "./format.js";
import { idOf, pageOf } from "./job-table.js";
import { nodeLink, table, tableCard, withCommas } from "./parts.js";

/** @import {Child} from "./dom.js" */
/** @import {ClusterEvent} from "./types.js" */

const MOST_NODES_NAMED = 4;

/** @param {ClusterEvent} event */
export function jobOfEvent({ job, array_tasks }) {
  const ref = { id: job, array_tasks };
  return job === null ? [] : [h("a", { href: pageOf(ref) }, `job ${idOf(ref)}`)];
}

/** @param {ClusterEvent} event */
export function nodesOfEvent({ nodes }) {
  const others = nodes.length - MOST_NODES_NAMED;
  return [
    ...withCommas(nodes.slice(0, MOST_NODES_NAMED).map(nodeLink)),
    others > 0 && ` and ${others} more`,
  ];
}

/**
 * The latest comes first.
 * @param {{events: ClusterEvent[], more: boolean} | undefined} found
 * @param {(event: ClusterEvent) => Child[]} subjectOf
 * @param {string} command that lists them all
 */
export function eventsCard(found, subjectOf, command) {
  if (!found?.events.length) return null;
  const rows = found.events
    .toReversed()
    .map((event) =>
      h(
        "tr",
        { "data-key": event.serial },
        h("td.tight", {}, clockWithSeconds(event.time)),
        h("td.tight", {}, inWords(event.kind), event.gpu !== null && ` (GPU ${event.gpu})`),
        h("td.tight", {}, subjectOf(event)),
        h("td", {}, event.by),
        h("td.muted.detail", {}, event.text),
      ),
    );
  return tableCard(
    "Events",
    h("div.short.two-lines", {}, table(["When", "What", "", "By", "Detail"], rows)),
    found.more &&
      h("p.footnote", {}, "These are the latest. For all, run ", h("code", {}, command)),
  );
}
