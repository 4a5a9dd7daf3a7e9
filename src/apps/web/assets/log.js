// A job's log, as a terminal would show it:
//
//     <job-log job="12_3" state="running" run="2" stdout="/path" stderr="/path"></job-log>
//
// The page keeps those attributes up to date, and leaves the children alone.
//
//     log-source.js   asks the server           log-rows.js     shows the rows
//     log-window.js   decides what to read      log-search.js   the search form
//     terminal.js     turns output into rows
import { Refusal } from "./api.js";
import { h } from "./dom.js";
import { capitalised } from "./format.js";
import { findText, LogRows } from "./log-rows.js";
import { LogSearch } from "./log-search.js";
import { hasText, ServerLog, streamWithError, withoutEscapes } from "./log-source.js";
import { LogReplaced, LogWindow } from "./log-window.js";

/** @import {Match} from "./log-source.js" */

const STREAMS = ["stdout", "stderr"];
const RUNNING_STATES = ["running", "stopping"];

/** Each poll that finds nothing new makes the next pause longer. In milliseconds. */
const SHORTEST_PAUSE = 3000;
const LONGEST_PAUSE = 15_000;
const PAUSE_GROWTH = 1.3;
/** If the job writes faster than this, following skips to the end. */
const MOST_READS_TO_CATCH_UP = 3;

/** @param {number} bytes */
function byteCount(bytes) {
  const units = ["bytes", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${units[power]}`;
}

/** @param {string} message as the server words it */
function asSentence(message) {
  return `${capitalised(message)}.`;
}

/**
 * @param {string} label
 * @param {() => void} onClick
 */
function button(label, onClick) {
  const element = h("button", { type: "button" }, label);
  element.addEventListener("click", onClick);
  return element;
}

/** A line of words with its buttons, which is hidden while it has no words. */
class Notice {
  #words = h("span");

  /**
   * @param {string} selector
   * @param {Element[]} buttons
   */
  constructor(selector, ...buttons) {
    this.element = h(selector, { hidden: true }, this.#words, buttons);
  }

  /** @param {string} words */
  say(words) {
    if (this.#words.textContent !== words) this.#words.textContent = words;
    this.element.toggleAttribute("hidden", words === "");
  }
}

class JobLog extends HTMLElement {
  static observedAttributes = ["job", "state", "run", "stdout", "stderr"];

  #streamButtons = STREAMS.map((stream) => button(stream, () => this.#chooseStream(stream)));
  #streams = h("div.log-streams", { role: "group", "aria-label": "Stream" }, this.#streamButtons);
  #fileName = h("span.log-file");
  #search = new LogSearch((match, text) => this.#showMatch(match, text));
  #tools = h(
    "div.log-tools",
    {},
    this.#search.element,
    button("Start", () => this.#enqueue((log) => this.#goToStart(log))),
    button("End", () => this.#enqueue((log) => this.#goToEnd(log))),
    button("Download", () => this.#download()),
  );
  #problem = new Notice(
    "p.log-note.log-problem",
    button("Try again", () => this.#poll()),
  );
  #remark = new Notice("p.log-note");
  #absence = new Notice("p.log-absence");
  #beforeJob = new Notice(
    "p.log-edge",
    button("Show the whole file", () => this.#showWholeFile()),
  );
  #earlier = new Notice(
    "p.log-edge",
    button("Show earlier", () => this.#extend((shown) => shown.readEarlier())),
  );
  #later = new Notice(
    "p.log-edge",
    button("Show later", () => this.#extend((shown) => shown.readLater())),
  );
  #rows = new LogRows(
    h("div", {}, this.#beforeJob.element, this.#earlier.element),
    this.#later.element,
  );

  /** @type {Record<string, string>} The attributes, as they were last acted on. */
  #known = {};
  /** @type {?string} By the user. */
  #chosenStream = null;
  #isWholeFile = false;
  /** @type {?ServerLog} */
  #log = null;
  /** @type {?LogWindow} */
  #shown = null;
  #markedText = "";
  /** The user has gone to a part of the log that stops short of its end. */
  #hasLeftEnd = false;
  #isForbidden = false;

  /** Whatever reads the log takes its turn here, so that pieces are drawn in their order. */
  #queue = Promise.resolve();
  #pause = SHORTEST_PAUSE;
  #timer = 0;

  connectedCallback() {
    if (!this.firstChild) {
      this.append(
        h("div.log-head", {}, h("h2", {}, "Log"), this.#streams, this.#fileName, this.#tools),
        this.#problem.element,
        this.#remark.element,
        this.#search.status,
        this.#absence.element,
        this.#rows.element,
      );
    }
    document.addEventListener("visibilitychange", this.#onVisibilityChange);
    this.#followAttributes();
  }

  disconnectedCallback() {
    document.removeEventListener("visibilitychange", this.#onVisibilityChange);
    clearTimeout(this.#timer);
    this.#log?.close();
    this.#log = null;
    this.#known = {};
  }

  attributeChangedCallback() {
    // The page changes several at once.
    queueMicrotask(() => this.#followAttributes());
  }

  #onVisibilityChange = () => {
    clearTimeout(this.#timer);
    this.#pause = SHORTEST_PAUSE;
    if (this.#isPolling()) this.#poll();
  };

  #followAttributes() {
    if (!this.isConnected || !this.getAttribute("job")) return;

    const before = this.#known;
    const now = Object.fromEntries(
      JobLog.observedAttributes.map((name) => [name, this.getAttribute(name) ?? ""]),
    );
    this.#known = now;
    const hasChanged = (/** @type {string} */ name) => before[name] !== now[name];

    if (hasChanged("job")) {
      this.#chosenStream = null;
      this.#isWholeFile = false;
    }
    if (["job", "run", "stdout", "stderr"].some(hasChanged)) {
      this.#open(this.#chosenStream ?? "stdout");
    } else if (hasChanged("state")) {
      this.#pause = SHORTEST_PAUSE;
      this.#poll();
    }
  }

  #hasTwoStreams() {
    const { stdout, stderr } = this.#known;
    // Between two runs, a job names no files.
    return stdout ? stdout !== stderr : (this.#shown?.size ?? 0) > 0 || this.#chosenStream !== null;
  }

  #isPolling() {
    return RUNNING_STATES.includes(this.#known.state) && !document.hidden && !this.#isForbidden;
  }

  /** @param {string} stream */
  #chooseStream(stream) {
    this.#chosenStream = stream;
    this.#open(stream);
  }

  #showWholeFile() {
    this.#isWholeFile = true;
    this.#chooseStream(this.#log?.stream ?? "stdout");
  }

  /** @param {string} stream */
  #open(stream) {
    this.#log?.close();
    this.#log = new ServerLog(this.#known.job, stream, this.#isWholeFile);
    this.#shown = null;
    this.#isForbidden = false;
    this.#queue = Promise.resolve();
    this.#pause = SHORTEST_PAUSE;

    this.#search.restart(this.#log);
    this.#problem.say("");
    this.#remark.say("");
    this.#draw();
    this.#poll();
  }

  /**
   * Runs the task in its turn, unless another log has been opened by then.
   * @param {(log: ServerLog) => Promise<void>} task
   */
  #enqueue(task) {
    const log = this.#log;
    if (!log) return this.#queue;

    this.#queue = this.#queue.then(async () => {
      try {
        if (log === this.#log) await this.#runOrStartOver(task, log);
        if (log === this.#log) this.#problem.say("");
      } catch (problem) {
        if (log === this.#log) this.#report(/** @type {Error} */ (problem));
      }
    });
    return this.#queue;
  }

  /**
   * @param {(log: ServerLog) => Promise<void>} task
   * @param {ServerLog} log
   */
  async #runOrStartOver(task, log) {
    try {
      await task(log);
    } catch (problem) {
      if (!(problem instanceof LogReplaced) || log !== this.#log) throw problem;
      this.#search.restart(log);
      await this.#goToEnd(log);
      if (this.#shown?.latest?.inode) {
        this.#remark.say("The file has been truncated or replaced. This is what it holds now.");
      }
    }
  }

  /** @param {Error} problem */
  #report(problem) {
    this.#isForbidden = problem instanceof Refusal && problem.status === 403;
    if (this.#isForbidden) {
      this.#shown = null;
      this.#draw();
      this.#absence.say(asSentence(problem.message));
      return;
    }

    const cause = problem instanceof Refusal ? problem.message : "the server does not answer";
    const effect = this.#shown ? "This may be out of date" : "The log cannot be read";
    this.#problem.say(
      `${effect}: ${problem instanceof LogReplaced ? "the file keeps changing" : cause}.`,
    );
    this.#absence.say(this.#shown?.latest?.message ? asSentence(this.#shown.latest.message) : "");
  }

  #poll() {
    clearTimeout(this.#timer);
    const log = this.#log;
    const sizeBefore = this.#shown?.size;
    this.#enqueue((open) => this.#refresh(open)).then(() => {
      if (log !== this.#log || !this.#isPolling()) return;

      const isQuiet = this.#shown?.size === sizeBefore;
      this.#pause = isQuiet ? Math.min(this.#pause * PAUSE_GROWTH, LONGEST_PAUSE) : SHORTEST_PAUSE;
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.#poll(), this.#pause);
    });
  }

  /** @param {ServerLog} log */
  async #refresh(log) {
    if (await this.#isStderrMoreTelling(log)) {
      if (log === this.#log) this.#open("stderr");
      return;
    }

    const shown = this.#shown;
    if (!shown || shown.size === 0) {
      await this.#goToEnd(log);
    } else if (this.#hasLeftEnd || (shown.isNearlyFull && !this.#rows.isAtEnd)) {
      // More rows would take away those that the user is reading.
      await shown.measure();
      this.#draw();
    } else {
      await this.#catchUp(log, shown);
    }
  }

  /**
   * A user who has chosen a stream, or is reading further up, is left where they are.
   * @param {ServerLog} log
   */
  async #isStderrMoreTelling(log) {
    const { job, state } = this.#known;
    const hasEnded = state !== "pending" && !RUNNING_STATES.includes(state);
    const isReading = this.#shown !== null && (this.#hasLeftEnd || !this.#rows.isAtEnd);
    if (isReading || this.#chosenStream || !this.#hasTwoStreams()) return false;
    if (log.stream === "stderr" || state === "pending") return false;

    // tqdm and Python's logging write to stderr alone.
    const isSilent = (this.#shown?.size ?? 0) === 0 && (await log.read({})).size === 0;
    if (isSilent) return hasText(job, "stderr").catch(() => false);
    if (!hasEnded) return false;

    // If stderr cannot be read, stdout still may be.
    return (await streamWithError(job, state).catch(() => "stdout")) === "stderr";
  }

  /**
   * @param {ServerLog} log
   * @param {LogWindow} shown
   */
  async #catchUp(log, shown) {
    const isFollowing = () => shown === this.#shown && this.#rows.isAtEnd;
    for (let reads = 0; reads < MOST_READS_TO_CATCH_UP; reads += 1) {
      await shown.readLater();
      if (!shown.hasLater || !isFollowing()) break;
    }

    const wasFollowing = isFollowing();
    if (wasFollowing && shown.hasLater) {
      await this.#goToEnd(log);
      return;
    }
    this.#draw();
    if (wasFollowing) this.#rows.scrollToEnd();
  }

  /**
   * @param {ServerLog} log
   * @param {(fresh: LogWindow) => Promise<void>} fill
   */
  async #showNewWindow(log, fill) {
    const fresh = new LogWindow(log);
    await fill(fresh);
    if (log !== this.#log) throw new Error("another log has been opened");
    this.#shown = fresh;
    this.#hasLeftEnd = fresh.hasLater;
    this.#draw();
  }

  /** @param {ServerLog} log */
  async #goToStart(log) {
    await this.#showNewWindow(log, (fresh) => fresh.openAtStart());
    this.#rows.scrollToStart();
  }

  /** @param {ServerLog} log */
  async #goToEnd(log) {
    await this.#showNewWindow(log, (fresh) => fresh.openAtEnd());
    this.#hasLeftEnd = false;
    this.#rows.scrollToEnd();
  }

  /** @param {(shown: LogWindow) => Promise<void>} read */
  #extend(read) {
    this.#enqueue(async () => {
      const shown = this.#shown;
      if (!shown) return;

      await read(shown);
      if (shown === this.#shown) this.#hasLeftEnd = shown.hasLater;
      this.#draw();
    });
  }

  /**
   * @param {?Match} match
   * @param {string} text
   */
  async #showMatch(match, text) {
    let remark = "";
    await this.#enqueue(async (log) => {
      this.#markedText = text;
      if (!match) {
        this.#draw();
        return;
      }

      await this.#showNewWindow(log, (fresh) => fresh.openAtMatch(match.offset));
      this.#rows.scrollToMark();
      const row = this.#shown?.terminal.rows.get(this.#shown.markedRow ?? 0);
      if (findText(row?.text() ?? "", text) < 0) {
        remark = `Later output has drawn over this match: ${withoutEscapes(match.line)}`;
      }
    });
    return remark;
  }

  async #download() {
    try {
      await this.#log?.download();
    } catch (problem) {
      this.#remark.say(`The download failed: ${/** @type {Error} */ (problem).message}.`);
    }
  }

  #draw() {
    const shown = this.#shown;
    const stream = this.#log?.stream ?? "stdout";
    const path = this.#known[stream] ?? "";
    this.#fileName.textContent = path.slice(path.lastIndexOf("/") + 1);
    this.#fileName.setAttribute("title", path);
    this.#streams.toggleAttribute("hidden", !this.#hasTwoStreams());
    for (const element of this.#streamButtons) {
      element.setAttribute("aria-pressed", String(element.textContent === stream));
    }

    const message = shown ? shown.latest?.message : "reading the log";
    this.#absence.say(message ? asSentence(message) : "");
    this.#tools.toggleAttribute("hidden", shown ? shown.size === 0 : this.#isForbidden);
    this.#rows.element.toggleAttribute("hidden", !shown?.size && !shown?.latest?.earlier_bytes);
    if (shown) this.#rows.keepingPlace(() => this.#drawWindow(shown));
  }

  /** @param {LogWindow} shown */
  #drawWindow(shown) {
    const { start, end, size, markedRow } = shown;
    const foreign = start === 0 ? (shown.latest?.earlier_bytes ?? 0) : 0;
    this.#beforeJob.say(foreign ? `The file held ${byteCount(foreign)} before this run.` : "");
    this.#earlier.say(start ? `Earlier output is not shown (${byteCount(start)}).` : "");
    this.#later.say(shown.hasLater ? `Later output is not shown (${byteCount(size - end)}).` : "");

    const mark = markedRow === null ? null : { row: markedRow, text: this.#markedText };
    this.#rows.draw(shown.terminal, mark);
  }
}

customElements.define("job-log", JobLog);
