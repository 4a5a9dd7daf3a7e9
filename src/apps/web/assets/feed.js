// The connection over which the server pushes changes, and the data that those changes add up to.
//
// The server says something every second. So the page knows within a few seconds that its data is
// old, whether the controller, the server or the network is to blame.
import { isPassing, queryText, reasonFor, reasonForSilence, Refusal, send } from "./api.js";

/** @import {Query} from "./api.js" */
/** @import {ClusterNode, Job, Lane, Site} from "./types.js" */

/**
 * What a view subscribes to. Each page has the parameters of GET jobs.
 * @typedef {{nodes?: boolean, timeline?: boolean, pages?: Record<string, Query>}} Topics
 */

const LONGEST_SILENCE_MS = 3500;
const SILENCE_BEFORE_RECONNECTING_MS = 10_000;
const RETRY_PAUSE_MS = 1000;

class QueuePage {
  total = 0;
  tasks = 0;
  /** Changes when a job that the page's query picks has finished. */
  endings = "";
  /** @type {Map<number, Job>} in the order of the rows */
  #rows = new Map();

  get jobs() {
    return [...this.#rows.values()];
  }

  /**
   * @param {{total: number, tasks: number, endings: number, rows?: number[],
   *   changed: {row: number, job: Job}[]}} news
   * @param {number} connection each counts its endings afresh
   */
  apply({ total, tasks, endings, rows, changed }, connection) {
    this.endings = `${connection} ${endings}`;
    this.total = total;
    this.tasks = tasks;
    for (const { row, job } of changed) this.#rows.set(row, job);
    if (!rows) return;
    this.#rows = new Map(rows.map((row) => [row, /** @type {Job} */ (this.#rows.get(row))]));
  }
}

/**
 * @template {{name: string}} Part
 * @param {Map<string, Part>} parts
 * @param {{whole: boolean, changed: Part[]} | undefined} news
 */
function applyToNodes(parts, news) {
  if (news?.whole) parts.clear();
  for (const part of news?.changed ?? []) parts.set(part.name, part);
}

/** The subscribed parts of the cluster, as of the last update. */
export class Live {
  static #count = 0;
  #serial = ++Live.#count;

  /** By the controller's clock, which the browser's may not match. */
  now = 0;
  /** @type {Site} */
  site = { notice: null, reservations: [], licenses: {}, sized_resources: [] };
  /** @type {Map<string, ClusterNode>} */
  nodes = new Map();
  /** @type {Map<string, {name: string, lanes: Lane[]}>} */
  timeline = new Map();
  unplanned = 0;
  /** @type {Map<string, QueuePage>} */
  #pages = new Map();

  /** @param {string} name */
  page(name) {
    const page = this.#pages.get(name) ?? new QueuePage();
    this.#pages.set(name, page);
    return page;
  }

  /** @param {any} update */
  apply(update) {
    this.now = Date.parse(update.now);
    this.site = update.site ?? this.site;
    this.unplanned = update.unplanned ?? 0;
    applyToNodes(this.nodes, update.nodes);
    applyToNodes(this.timeline, update.timeline);
    for (const [name, news] of Object.entries(update.pages ?? {}))
      this.page(name).apply(news, this.#serial);
  }
}

/** @param {Topics} topics */
function queryFor({ nodes = false, timeline = false, pages = {} }) {
  /** @type {Query} */
  const query = { nodes, timeline, pages: Object.keys(pages).join(",") };
  for (const [name, page] of Object.entries(pages)) {
    for (const [key, value] of Object.entries(page)) query[`${name}.${key}`] = value;
  }
  return query;
}

/**
 * Reads server-sent events as berth writes them. The browser's EventSource could not send a token.
 * @param {Response} response
 * @returns {AsyncGenerator<{name: string, data: any}>}
 */
async function* eventsIn(response) {
  const body = /** @type {ReadableStream} */ (response.body);
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const events = (unread + chunk.value).split("\n\n");
    unread = events.pop() ?? "";
    for (const event of events) {
      const [name, data] = event.split("\n");
      yield { name: name.slice("event: ".length), data: JSON.parse(data.slice("data: ".length)) };
    }
  }
}

export class Feed {
  /** @type {?Live} Null until the first update. It outlasts an outage, and a change of topics. */
  live = null;
  /** Why `live` is out of date; empty while it is not. */
  outage = "";
  /** @type {?Refusal} Why the server will not send these topics at all. */
  refusal = null;
  /** When the last update came, by the browser's clock. */
  heardAt = 0;

  /** @type {?Query} */
  #query = null;
  /** @type {?AbortController} */
  #connection = null;
  /** @type {number[]} */
  #timers = [];
  #onChange;

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange;
  }

  /** @param {Topics} topics */
  follow(topics) {
    const query = queryFor(topics);
    if (this.#query && queryText(query) === queryText(this.#query)) return;
    this.#query = query;
    this.refusal = null;
    this.#connect(query);
  }

  /** Lets the connection go until the next follow(). A browser has only six to each server. */
  pause() {
    this.#disconnect();
    this.#query = null;
  }

  /** Also forgets the data. */
  reset() {
    this.pause();
    this.live = null;
    this.refusal = null;
  }

  #disconnect() {
    this.#connection?.abort();
    this.#timers.splice(0).forEach(clearTimeout);
  }

  /** @param {Query} query */
  async #connect(query) {
    this.#disconnect();
    const connection = new AbortController();
    this.#connection = connection;
    const live = new Live();
    /** @type {unknown} */
    let problem = null;

    this.#expectNews(query);
    try {
      const response = await send("live", query, { signal: connection.signal });
      for await (const { name, data } of eventsIn(response)) {
        if (connection.signal.aborted) return;
        if (name === "error") throw new Refusal(data.status, data);
        this.#expectNews(query);
        if (name === "update") this.#takeUpdate(live, data);
        if (name === "stalled") this.#noteOutage("the controller does not answer");
      }
    } catch (caught) {
      problem = caught;
    }
    if (!connection.signal.aborted) this.#recover(query, problem, live.now > 0);
  }

  /**
   * @param {Live} live
   * @param {any} update
   */
  #takeUpdate(live, update) {
    live.apply(update);
    this.live = live;
    this.outage = "";
    this.heardAt = Date.now();
    this.#onChange();
  }

  /** @param {string} reason */
  #noteOutage(reason) {
    this.outage = reason;
    this.#onChange();
  }

  async #noteSilence() {
    const heardAt = this.heardAt;
    const reason = await reasonForSilence();
    if (this.#query && this.heardAt === heardAt) this.#noteOutage(reason);
  }

  /** @param {Query} query */
  #expectNews(query) {
    this.#timers.splice(0).forEach(clearTimeout);
    this.#timers.push(
      setTimeout(() => this.#noteSilence(), LONGEST_SILENCE_MS),
      setTimeout(() => this.#connect(query), SILENCE_BEFORE_RECONNECTING_MS),
    );
  }

  /**
   * @param {Query} query
   * @param {unknown} problem
   * @param {boolean} hasWorked whether the connection that has ended brought any update
   */
  #recover(query, problem, hasWorked) {
    this.#disconnect();
    if (problem instanceof Refusal && !isPassing(problem)) {
      this.refusal = problem;
      this.#noteOutage("");
      return;
    }

    // The controller ends every subscription now and then, so one that has worked is simply renewed.
    if (!hasWorked) this.#noteOutage(reasonFor(problem));
    const pause = Math.random() * 250 + (hasWorked ? 0 : RETRY_PAUSE_MS);
    this.#timers.push(setTimeout(() => this.#connect(query), pause));
  }
}
