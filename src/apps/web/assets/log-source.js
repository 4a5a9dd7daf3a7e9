// Asks the server about one stream of one job.
import { ask, download, jobRoute, Refusal } from "./api.js";
import { FAILED_STATES } from "./job-table.js";
import { Terminal } from "./terminal.js";

/** @import {Piece} from "./log-window.js" */
/** @typedef {{offset: number, next: number, line: string}} Match */

/** @param {string} output */
export function withoutEscapes(output) {
  const terminal = new Terminal();
  terminal.write(output.replaceAll("\r", "\n"));
  return terminal.lines().join("\n");
}

export class ServerLog {
  #route;
  #query;
  #isClosed = false;

  /**
   * @param {string} job
   * @param {string} stream
   * @param {boolean} isWholeFile with what the file held before the job's latest run
   */
  constructor(job, stream, isWholeFile = false) {
    this.job = job;
    this.stream = stream;
    this.#route = `${jobRoute(job)}/log`;
    this.#query = { stream, whole_file: String(isWholeFile) };
  }

  /** Makes every later call fail, which ends whatever is still reading. */
  close() {
    this.#isClosed = true;
  }

  /**
   * @param {Record<string, number>} query
   * @returns {Promise<Piece>}
   */
  read(query) {
    return this.#ask("", query);
  }

  /**
   * The nearest match. The server searches a long log in stretches.
   * @param {string} text
   * @param {"offset" | "before"} direction
   * @param {number} from
   * @param {(reached: number, size: number) => boolean} goOn is asked after each fruitless stretch
   * @returns {Promise<?Match>}
   */
  async find(text, direction, from, goOn = () => true) {
    for (let place = from; ; ) {
      const found = await this.#ask("/search", { text, [direction]: place, limit: 1 });
      if (found.matches.length > 0) return found.matches[0];
      if (found.next === null || !goOn(found.next, found.size)) return null;
      place = found.next;
    }
  }

  /** @param {number} before */
  async lineStart(before) {
    try {
      const lineEnd = await this.find("\n", "before", before);
      return lineEnd ? lineEnd.offset + 1 : 0;
    } catch (problem) {
      // An older berth cannot search.
      if (problem instanceof Refusal && problem.status === 400) return null;
      throw problem;
    }
  }

  download() {
    return download(`${this.#route}/download`, this.#query, `job-${this.job}-${this.stream}.log`);
  }

  /**
   * @param {string} ending
   * @param {Record<string, string | number>} query
   */
  async #ask(ending, query) {
    if (this.#isClosed) throw new Error("the log has been closed");
    return ask(this.#route + ending, { ...this.#query, ...query });
  }
}

/**
 * For a job that has ended, the stream in which `berth why` has found its evidence. Without any,
 * it is stderr if the job has failed and has written there.
 * @param {string} job
 * @param {string} state
 * @returns {Promise<string>}
 */
export async function streamWithError(job, state) {
  if (!(await hasText(job, "stderr"))) return "stdout";

  /** @type {{evidence: ?string, evidence_stream: ?string}} */
  const why = await ask(`${jobRoute(job)}/why`);
  if (why.evidence && why.evidence_stream) return why.evidence_stream;
  return FAILED_STATES.includes(state) ? "stderr" : "stdout";
}

/**
 * @param {string} job
 * @param {string} stream
 */
export async function hasText(job, stream) {
  const { text } = await new ServerLog(job, stream).read({});
  return withoutEscapes(text).trim() !== "";
}
