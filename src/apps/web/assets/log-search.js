// The form that searches the whole of a log, one match at a time.
import { h } from "./dom.js";

/** @import {Match, ServerLog} from "./log-source.js" */

/** The largest offset that the server takes. */
const LOG_END = 999_999_999_999;

export class LogSearch {
  #input = /** @type {HTMLInputElement} */ (
    h("input", { type: "search", placeholder: "Search the log", "aria-label": "Search the log" })
  );
  #previous = h("button", { type: "button", "aria-label": "Previous match" }, "↑");
  #next = h("button", { type: "button", "aria-label": "Next match" }, "↓");
  element = h("div.log-search", { role: "search" }, this.#input, this.#previous, this.#next);
  /** Says how the search is going. */
  status = h("p.log-note", { role: "status" });

  /** @type {?ServerLog} */
  #log = null;
  /** @type {?Match} */
  #match = null;
  /** Changes to stop the search that is going on. */
  #searchNumber = 0;
  #show;

  /**
   * @param {(match: ?Match, text: string) => Promise<string>} show goes to a match, or unmarks the
   *   last one, and returns anything that the user should be told
   */
  constructor(show) {
    this.#show = show;
    this.#previous.addEventListener("click", () => this.#step(true));
    this.#next.addEventListener("click", () => this.#step(false));
    this.#input.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && !event.isComposing) this.#step(event.shiftKey);
    });
    this.#input.addEventListener("input", () => {
      if (this.#match) this.#show(null, "");
      this.restart(this.#log);
    });
  }

  /** @param {?ServerLog} log */
  restart(log) {
    this.#log = log;
    this.#match = null;
    this.#searchNumber += 1;
    this.status.textContent = "";
  }

  /** @param {boolean} isBackwards */
  async #step(isBackwards) {
    if (!this.#log || !this.#input.value) return;

    this.#searchNumber += 1;
    const number = this.#searchNumber;
    const tell = (/** @type {string} */ words) => {
      if (number === this.#searchNumber) this.status.textContent = words;
      return number === this.#searchNumber;
    };
    try {
      await this.#search(this.#log, this.#input.value, isBackwards, tell);
    } catch (problem) {
      tell(`The search failed: ${/** @type {Error} */ (problem).message}.`);
    }
  }

  /**
   * @param {ServerLog} log
   * @param {string} text
   * @param {boolean} isBackwards
   * @param {(words: string) => boolean} tell returns false once this search is no longer wanted
   */
  async #search(log, text, isBackwards, tell) {
    const findFrom = (/** @type {number} */ place) =>
      log.find(text, isBackwards ? "before" : "offset", place, (reached, size) =>
        tell(`Searching, at ${Math.floor((100 * reached) / size)}% of the log…`),
      );

    const last = this.#match;
    let match = last && (await findFrom(isBackwards ? last.offset : last.next));
    const wraps = last !== null && match === null;
    if (!tell("")) return;
    match ??= await findFrom(isBackwards ? LOG_END : 0);
    if (!tell(match ? "" : "The log does not have that text.") || !match) return;

    this.#match = match;
    const remarks = [];
    if (match.offset === last?.offset) {
      remarks.push("No other line matches.");
    } else if (wraps) {
      remarks.push(`The search has gone on from the log's ${isBackwards ? "end" : "start"}.`);
    }
    remarks.push(await this.#show(match, text));
    tell(remarks.join(" ").trim());
  }
}
