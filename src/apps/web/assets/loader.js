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
  /** @type {any} The latest answer. */
  data = undefined;
  /** Whether `data` answers the present query, and not one before it. */
  isCurrent = false;
  /** @type {unknown} */
  problem = null;

  /** @type {?string} The query of the latest answer. */
  #query = null;
  #version = "";
  #isLoading = false;
  #answeredAt = 0;
  #tookMs = 0;
  #quickFetchesLeft = FETCHES_WITHOUT_REST;

  /**
   * The server cannot stop a search that has begun, so only one request is made at a time.
   * @param {Query} query
   * @param {Freshness} freshness
   */
  isDue(query, { version = "", everyMs = Infinity, restMs = 0 }) {
    this.isCurrent = queryText(query) === this.#query;
    if (this.#isLoading) return false;
    if (!this.isCurrent) return true;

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
    const begun = performance.now();
    this.#version = version;
    this.#quickFetchesLeft -= 1;
    this.#isLoading = true;
    const [result] = await Promise.allSettled([ask(route, query)]);

    const mayKeepData =
      queryText(query) === this.#query && result.status === "rejected" && isPassing(result.reason);
    if (!mayKeepData) this.data = result.status === "fulfilled" ? result.value : undefined;
    this.problem = result.status === "rejected" ? result.reason : null;
    this.#query = queryText(query);
    this.#isLoading = false;
    this.#answeredAt = performance.now();
    this.#tookMs = this.#answeredAt - begun;
  }

  /** Has it fetched again at the next chance, without any rest. */
  expire() {
    this.#version = "expired";
    this.#quickFetchesLeft = FETCHES_WITHOUT_REST;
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

  expireAll() {
    for (const resource of this.#resources.values()) resource.expire();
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
