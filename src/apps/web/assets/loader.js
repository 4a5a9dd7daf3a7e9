// Fetches what the server does not push, such as a job's events, and fetches it again when it may
// have changed. A view asks for it each time that it is drawn, and gets the latest answer at once.
import { ask, isPassing, queryText, reasonFor, Refusal } from "./api.js";

/** @import {Query} from "./api.js" */

/**
 * @typedef {object} Freshness
 * @property {string} [name] tells two uses of one route apart
 * @property {string} [version] the answer is fetched again when this changes
 * @property {number} [everyMs] and also after so long
 * @property {number} [restMs] but after the first few times, no sooner than this
 */

const RETRY_PAUSE_MS = 2000;
const FETCHES_WITHOUT_REST = 3;
/** So that a page which is left open cannot tie the controller up with a slow request. */
const REST_FOR_EACH_ANSWER = 20;

class Resource {
  /** @type {any} The latest answer, which may be to the query before the present one. */
  data = undefined;
  /** @type {unknown} */
  problem = null;
  isLoading = false;

  #query = "";
  #version = "";
  #answeredAt = 0;
  #tookMs = 0;
  #quickFetchesLeft = FETCHES_WITHOUT_REST;
  #turn = 0;

  /**
   * @param {Query} query
   * @param {Freshness} freshness
   */
  isDue(query, { version = "", everyMs = Infinity, restMs = 0 }) {
    if (this.#turn === 0 || queryText(query) !== this.#query) return true;
    if (this.isLoading) return false;

    const age = performance.now() - this.#answeredAt;
    if (this.problem && isPassing(this.problem)) return age > RETRY_PAUSE_MS;
    const hasRested = age > Math.max(restMs, REST_FOR_EACH_ANSWER * this.#tookMs);
    if (version !== this.#version) return hasRested || this.#quickFetchesLeft > 0;
    if (hasRested) this.#quickFetchesLeft = FETCHES_WITHOUT_REST;
    return hasRested && age > everyMs;
  }

  /**
   * @param {string} route
   * @param {Query} query
   * @param {Freshness} freshness
   */
  async fetch(route, query, { version = "" }) {
    const turn = ++this.#turn;
    const begun = performance.now();
    this.#query = queryText(query);
    this.#version = version;
    this.#quickFetchesLeft -= 1;
    this.isLoading = true;

    const [result] = await Promise.allSettled([ask(route, query)]);
    if (turn !== this.#turn) return;
    this.isLoading = false;
    this.#answeredAt = performance.now();
    // An answer that an outage has held up says nothing about what the request costs.
    this.#tookMs = Math.min(this.#answeredAt - begun, 1500);
    this.problem = result.status === "rejected" ? result.reason : null;
    if (result.status === "fulfilled") this.data = result.value;
    else if (!isPassing(result.reason)) this.data = undefined;
  }

  /** The server's lasting refusal, if it has made one. */
  get refusal() {
    return this.problem instanceof Refusal && !isPassing(this.problem) ? this.problem : null;
  }
}

export class Loader {
  /** @type {Map<string, Resource>} by name, or else by route */
  #resources = new Map();
  /** @type {Set<string>} */
  #used = new Set();
  #onChange;

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange;
  }

  /**
   * @param {string} route
   * @param {Query} [query]
   * @param {Freshness} [freshness]
   */
  load(route, query = {}, freshness = {}) {
    const key = freshness.name ?? route;
    const resource = this.#resources.get(key) ?? new Resource();
    this.#resources.set(key, resource);
    this.#used.add(key);
    if (resource.isDue(query, freshness)) {
      resource.fetch(route, query, freshness).then(this.#onChange);
    }
    return resource;
  }

  /**
   * Makes `data` the route's answer until the next load() has fetched a newer one. So a view need
   * not be blank while it changes from what is pushed to what is fetched.
   * @param {string} route
   * @param {unknown} data
   */
  keep(route, data) {
    this.#resources.set(route, Object.assign(new Resource(), { data }));
    this.#used.add(route);
  }

  /** Forgets what has not been asked for since the last call. */
  dropUnused() {
    for (const route of this.#resources.keys()) {
      if (!this.#used.has(route)) this.#resources.delete(route);
    }
    this.#used.clear();
  }

  reset() {
    this.#resources.clear();
  }

  /** Why some answer is out of date; empty if none is. */
  get outage() {
    const failed = [...this.#resources.values()].find((one) => one.problem && !one.refusal);
    return failed ? reasonFor(failed.problem) : "";
  }
}
