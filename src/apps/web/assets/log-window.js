// The stretch of a log that the page has read, drawn on a terminal. It touches no DOM.
//
// The window grows at either end, a piece at a time, and gives up rows at its other end once it is
// full. It keeps no raw text. So a progress bar costs one row however long it has run, and a tab
// can follow a job for days.
import { Terminal } from "./terminal.js";

/** @import {Cursor} from "./terminal.js" */
/**
 * @typedef {object} Piece the answer of GET jobs/JOB/log
 * @property {number} offset
 * @property {number} next
 * @property {number} size
 * @property {string} text
 * @property {string} status
 * @property {?string} message
 * @property {number} earlier_bytes
 * @property {?string} inode
 * @property {?string} fingerprint
 */
/**
 * @typedef {object} LogSource
 * @property {(query: Record<string, number>) => Promise<Piece>} read
 * @property {(before: number) => Promise<?number>} lineStart null if it cannot be found
 */

const MIB = 1 << 20;
const SHORTEST_PIECE = 1024;
const FIRST_PIECE = 64 * 1024;
const LONGEST_PIECE = MIB;
/** The server holds back the start of a character until the rest is there. */
const LONGEST_CHARACTER = 4;

/** @typedef {{rows: number, cells: number}} Extent */
/** @type {Extent} What one step of reading should add. */
const SCREENFUL = { rows: 100, cells: 50_000 };
/** @type {Extent} */
const MOST_IN_PIECE = { rows: 2000, cells: 200_000 };
/** @type {Extent} */
const MOST_IN_WINDOW = { rows: 5000, cells: 600_000 };
const ROWS_BETWEEN_CHECKPOINTS = 10;

/** How much one step may read in search of a screenful. */
const USUAL_BUDGET = 32 * MIB;
const BUDGET_AROUND_MATCH = 2 * MIB;

/** The file is no longer the one that the window shows. */
export class LogReplaced extends Error {}

/**
 * @param {Terminal} terminal
 * @returns {Extent}
 */
function extentOf(terminal) {
  return { rows: terminal.bottom - terminal.top, cells: terminal.countCells() };
}

/**
 * @param {Extent} extent
 * @param {Extent} limit
 */
function reaches(extent, limit) {
  return extent.rows >= limit.rows || extent.cells >= limit.cells;
}

/**
 * A few bytes can make many rows, so this stops early, and gives null, once there are too many.
 * @param {string} text
 */
function drawnIfSmall(text) {
  const terminal = new Terminal();
  for (const [slice] of text.matchAll(/.{1,4096}/gsu)) {
    if (reaches(extentOf(terminal), MOST_IN_PIECE)) return null;
    terminal.write(slice);
  }
  return terminal;
}

export class LogWindow {
  terminal = new Terminal();
  /** The offsets of the first byte that is drawn, and of the byte after the last. */
  start = 0;
  end = 0;
  /** @type {?Piece} The latest answer, without its text. */
  latest = null;
  /** @type {?number} The row that a search has led to. */
  markedRow = null;

  #source;
  #pieceLength = FIRST_PIECE;
  /** @type {{offset: number, cursor: Cursor}[]} Where the window can be cut, in order. */
  #checkpoints = [];

  /** @param {LogSource} source */
  constructor(source) {
    this.#source = source;
  }

  get size() {
    return this.latest?.size ?? 0;
  }

  get hasLater() {
    return this.size - this.end >= LONGEST_CHARACTER;
  }

  /** Whether the next piece could push rows out. */
  get isNearlyFull() {
    return reaches(extentOf(this.terminal), {
      rows: MOST_IN_WINDOW.rows - MOST_IN_PIECE.rows,
      cells: MOST_IN_WINDOW.cells - MOST_IN_PIECE.cells,
    });
  }

  async openAtEnd() {
    await this.#begin({});
    if (!reaches(extentOf(this.terminal), SCREENFUL)) await this.readEarlier();
  }

  async openAtStart() {
    await this.#begin({ offset: 0 });
    if (!reaches(extentOf(this.terminal), SCREENFUL)) await this.readLater();
  }

  /** @param {number} offset */
  async openAtMatch(offset) {
    await this.#begin({ before: offset });
    this.markedRow = this.terminal.cursor.row;
    if (!reaches(extentOf(this.terminal), SCREENFUL)) await this.readEarlier(BUDGET_AROUND_MATCH);
    await this.readLater(BUDGET_AROUND_MATCH);
  }

  /** Adds a screenful, unless that would take more bytes than the budget. */
  async readEarlier(budget = USUAL_BUDGET) {
    const added = { rows: 0, cells: 0 };
    for (let left = budget; this.start > 0 && left > 0 && !reaches(added, SCREENFUL); ) {
      const { piece, drawn } = await this.#read({ before: this.start });
      if (piece.next !== this.start) throw new LogReplaced();

      const before = extentOf(this.terminal);
      this.#prepend(piece, drawn);
      this.#countGrowth(added, before);
      this.#dropLaterRows();
      left -= piece.next - piece.offset;

      if (this.start > 0 && !piece.text.includes("\n") && drawn.top === drawn.bottom) {
        await this.#skipRedrawings(piece);
      }
    }
  }

  /** Adds a screenful, unless that would take more bytes than the budget. */
  async readLater(budget = USUAL_BUDGET) {
    const added = { rows: 0, cells: 0 };
    for (let left = budget; ; ) {
      const { piece } = await this.#read({ offset: this.end });
      if (piece.next === this.end) return;

      const before = extentOf(this.terminal);
      this.#append(piece);
      this.#countGrowth(added, before);
      this.#dropEarlierRows();
      left -= piece.next - piece.offset;

      const hasEnough = left <= 0 || reaches(added, SCREENFUL);
      if (this.end === this.size || (hasEnough && this.hasLater)) return;
    }
  }

  /** Learns the log's size, and draws nothing. */
  async measure() {
    this.#accept(await this.#source.read({ offset: this.end, length: SHORTEST_PIECE }));
  }

  /** @param {Record<string, number>} place */
  async #begin(place) {
    const { piece, drawn } = await this.#read(place);
    this.terminal = drawn;
    this.start = piece.offset;
    this.end = piece.next;
    this.#checkpoints = [{ offset: this.start, cursor: new Terminal().cursor }];
  }

  /**
   * Reads a piece that is small enough to draw, and draws it on a terminal of its own.
   * @param {Record<string, number>} place
   * @returns {Promise<{piece: Piece, drawn: Terminal}>}
   */
  async #read(place) {
    for (;;) {
      const piece = await this.#source.read({ ...place, length: this.#pieceLength });
      this.#accept(piece);

      const drawn = drawnIfSmall(piece.text);
      if (drawn) {
        const wasFull = piece.next - piece.offset > this.#pieceLength / 2;
        if (wasFull && !reaches(extentOf(drawn), SCREENFUL)) this.#scalePieces(4);
        return { piece, drawn };
      }
      this.#scalePieces(1 / 4);
    }
  }

  /** @param {number} factor */
  #scalePieces(factor) {
    const length = this.#pieceLength * factor;
    this.#pieceLength = Math.min(Math.max(length, SHORTEST_PIECE), LONGEST_PIECE);
  }

  /** @param {Piece} piece */
  #accept(piece) {
    const known = this.latest;
    if (known && known.size > 0) {
      const isSameFile =
        piece.size >= known.size &&
        piece.inode === known.inode &&
        piece.earlier_bytes === known.earlier_bytes &&
        (known.fingerprint === null || piece.fingerprint === known.fingerprint);
      if (!isSameFile) throw new LogReplaced();
    }
    this.latest = { ...piece, text: "" };
  }

  /**
   * @param {Extent} added
   * @param {Extent} before
   */
  #countGrowth(added, before) {
    const after = extentOf(this.terminal);
    added.rows += after.rows - before.rows;
    added.cells += after.cells - before.cells;
  }

  /**
   * A whole piece that only redraws one row has covered the earlier redrawings of that row. So the
   * rest of the line need not be fetched, however long it is.
   * @param {Piece} piece
   */
  async #skipRedrawings(piece) {
    if (!piece.text.includes("\r")) return;
    this.start = (await this.#source.lineStart(this.start)) ?? this.start;
  }

  /**
   * @param {Piece} piece
   * @param {Terminal} drawn
   */
  #prepend(piece, drawn) {
    const row = this.terminal.prepend(drawn);
    this.start = piece.offset;

    const nearest = this.#checkpoints[0]?.cursor.row ?? Infinity;
    if (nearest - row >= ROWS_BETWEEN_CHECKPOINTS) {
      this.#checkpoints.unshift({ offset: this.start, cursor: { ...new Terminal().cursor, row } });
    }
  }

  /** @param {Piece} piece */
  #append(piece) {
    const { cursor } = this.terminal;
    const nearest = this.#checkpoints.at(-1)?.cursor.row ?? -Infinity;
    if (cursor.row - nearest >= ROWS_BETWEEN_CHECKPOINTS) {
      this.#checkpoints.push({ offset: this.end, cursor: { ...cursor } });
    }

    this.terminal.write(piece.text);
    this.end = piece.next;
  }

  #isOverfull() {
    return this.#checkpoints.length > 1 && reaches(extentOf(this.terminal), MOST_IN_WINDOW);
  }

  #dropEarlierRows() {
    while (this.#isOverfull()) {
      this.#checkpoints.shift();
      this.terminal.forgetBefore(this.#checkpoints[0].cursor);
      this.start = this.#checkpoints[0].offset;
    }
  }

  #dropLaterRows() {
    while (this.#isOverfull()) {
      const [{ offset, cursor }] = this.#checkpoints.splice(-1);
      this.terminal.forgetAfter(cursor);
      this.end = offset;
    }
  }
}
