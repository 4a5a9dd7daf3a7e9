// Turns a program's output into rows of styled text, as a terminal would show it. It touches no DOM.
//
// No library fits here. The small ones (ansi_up, anser) know colours but not the cursor, so they
// cannot draw a progress bar. xterm.js can, but it is a bundle that the page would have to carry,
// it writes style elements that the content policy forbids, and it can only be fed forwards.
//
// A log is read from its end, so this terminal has no first row. The cursor may go above the row
// where it began, and a cell remembers whether it was never touched or was erased. So the output
// that came earlier can be drawn on a terminal of its own, and slid underneath with `prepend`:
//
//     earlier      this one          together
//     epoch 1                        epoch 1
//     outer 10%    outer 90%         outer 90%     row -1
//     inner 50%    inner 20%         inner 20%     row 0, where `earlier` ended and this began
//
// A log has no screen, so the sequences that name a place on one are dropped, as are all others
// but those for colour, for moving by rows and columns, and for erasing.
import { PLAIN, restyled } from "./terminal-style.js";

/** @import {Style} from "./terminal-style.js" */
/** @typedef {"text" | "escape" | "intermediate" | "csi" | "string"} Mode */
/**
 * All that decides what the next character does.
 * @typedef {object} Cursor
 * @property {number} row
 * @property {number} column
 * @property {Style} style
 * @property {Mode} mode
 * @property {string} sequence what has come so far of an unfinished control sequence
 */
/** @typedef {{text: string, style: Style}} Span */

/** A longer line goes on in the next row. */
const WIDEST_ROW = 8192;
/** How far an escape sequence can move the cursor, since a real screen is no larger. */
const SCREEN_ROWS = 200;
const SCREEN_COLUMNS = 1000;
const LONGEST_SEQUENCE = 100;
const LONGEST_CELL = 32;
const TAB_WIDTH = 8;

/** Looks plain, and stands for whatever style the earlier output had left in force. */
const INHERITED = { ...PLAIN };
/** What the second cell of a wide character holds. */
const SECOND_HALF = "";

const JOINS_PREVIOUS = /[\p{Mn}\p{Me}\u200c\u200d]/u;
// These include the marks that reverse the direction of text.
const INVISIBLE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/u;
const WIDE =
  /[\p{Emoji_Presentation}\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff00-\uff60\uffe0-\uffe6\u{20000}-\u{3fffd}]/u;

export class Row {
  /** @type {(string | undefined)[]} A cell that was never touched is undefined. */
  cells = [];
  /** @type {Style[]} */
  styles = [];
  /** Every untouched cell from this column on has been erased. */
  erasedFrom = Infinity;
  /** For whoever draws the row to clear. */
  hasChanged = true;

  /**
   * @param {number} column
   * @param {string} cell
   * @param {Style} style
   */
  put(column, cell, style) {
    while (this.cells.length < column) {
      this.cells.push(undefined);
      this.styles.push(PLAIN);
    }
    this.cells[column] = cell;
    this.styles[column] = style;
    this.hasChanged = true;
  }

  /** @param {number} column */
  eraseFrom(column) {
    this.cells.length = Math.min(this.cells.length, column);
    this.styles.length = this.cells.length;
    this.erasedFrom = Math.min(this.erasedFrom, column);
    this.hasChanged = true;
  }

  /** @param {Row} earlier shows wherever this row is untouched */
  underlay(earlier) {
    earlier.cells.slice(0, this.erasedFrom).forEach((cell, column) => {
      if (cell !== undefined && this.cells[column] === undefined) {
        this.put(column, cell, earlier.styles[column]);
      }
    });
    this.erasedFrom = Math.min(this.erasedFrom, earlier.erasedFrom);
  }

  /**
   * Half of a wide character shows as a blank.
   * @param {number} column
   */
  #shownAt(column) {
    const cell = this.cells[column] ?? " ";
    if (cell === SECOND_HALF) return WIDE.test(this.cells[column - 1] ?? "") ? "" : " ";
    const isCut = cell >= "\u1100" && this.cells[column + 1] !== SECOND_HALF && WIDE.test(cell);
    return isCut ? " " : cell;
  }

  /** @returns {Span[]} */
  spans() {
    /** @type {Span[]} */
    const spans = [];
    this.styles.forEach((style, column) => {
      if (spans.at(-1)?.style !== style) spans.push({ text: "", style });
      spans[spans.length - 1].text += this.#shownAt(column);
    });
    return spans;
  }

  text() {
    return this.cells.map((_, column) => this.#shownAt(column)).join("");
  }
}

export class Terminal {
  /** @type {Map<number, Row>} Only those that have been touched. */
  rows = new Map();
  /** @type {Cursor} */
  cursor = { row: 0, column: 0, style: INHERITED, mode: "text", sequence: "" };
  /** The first and the last row that the cursor has been in. */
  top = 0;
  bottom = 0;

  /** Where earlier output would end. */
  #origin = { row: 0, column: 0 };
  /** Every untouched row after this one has been erased. */
  #erasedBelow = Infinity;

  /** @param {string} text may begin and end in the middle of a sequence */
  write(text) {
    for (const character of text) {
      if (this.cursor.mode === "string") {
        this.#takeInString(character);
      } else if (character < " ") {
        this.#obeyControl(character);
      } else if (this.cursor.mode === "text") {
        this.#print(character);
      } else {
        this.#takeInSequence(character);
      }
    }
  }

  /**
   * Adds the output that came just before this terminal's own, and takes its rows over.
   * @param {Terminal} earlier
   * @returns {number} what has been added to the numbers of those rows
   */
  prepend(earlier) {
    // If the two meet in the middle of a line, they could only cover each other's text.
    const meetsInLine = earlier.cursor.column !== this.#origin.column;
    const shift = this.#origin.row - earlier.cursor.row - (meetsInLine ? 1 : 0);
    this.#inherit(earlier.cursor.style);

    for (const [number, row] of earlier.rows) {
      if (number + shift > this.#erasedBelow) continue;
      const own = this.rows.get(number + shift);
      if (own) {
        own.underlay(row);
      } else {
        this.rows.set(number + shift, row);
      }
    }

    this.top = Math.min(this.top, earlier.top + shift);
    this.bottom = Math.max(this.bottom, earlier.bottom + shift);
    this.#erasedBelow = Math.min(this.#erasedBelow, earlier.#erasedBelow + shift);
    this.#origin = { row: earlier.#origin.row + shift, column: earlier.#origin.column };
    return shift;
  }

  /**
   * Drops the output that came before. The cursor may have gone up since, and what it drew there
   * would not come back with that output, so a screen's height of rows is kept out of sight.
   * @param {Cursor} cursor as it once was
   */
  forgetBefore({ row, column }) {
    const firstKept = row - SCREEN_ROWS;
    this.#deleteRows(this.top - SCREEN_ROWS, firstKept - 1);
    this.#erasedBelow = Math.max(this.#erasedBelow, firstKept - 1);
    this.top = Math.min(row, this.cursor.row);
    this.#origin = { row, column };
  }

  /** @param {Cursor} cursor as it once was, and is again; the rows below it are dropped */
  forgetAfter(cursor) {
    this.#deleteRows(cursor.row + 1, this.bottom);
    this.bottom = cursor.row;
    this.cursor = { ...cursor };
  }

  countCells() {
    let count = 0;
    for (const [number, row] of this.rows) {
      if (number >= this.top) count += row.cells.length;
    }
    return count;
  }

  /** The numbers of the rows to show, which leave out untouched and erased ones at either end. */
  shownRows() {
    const isEmpty = (/** @type {number} */ number) => !this.rows.get(number)?.cells.length;
    let first = this.top;
    let last = this.bottom;
    while (first < this.#origin.row && isEmpty(first)) first += 1;
    while (last >= Math.max(first, this.cursor.row) && isEmpty(last)) last -= 1;
    return Array.from({ length: last - first + 1 }, (_, index) => first + index);
  }

  /** @returns {string[]} */
  lines() {
    return this.shownRows().map((number) => this.rows.get(number)?.text() ?? "");
  }

  /**
   * @param {number} first
   * @param {number} last
   */
  #deleteRows(first, last) {
    for (let number = first; number <= last; number += 1) this.rows.delete(number);
  }

  /** @param {Style} style */
  #inherit(style) {
    if (style === INHERITED) return;
    if (this.cursor.style === INHERITED) this.cursor.style = style;
    for (const row of this.rows.values()) {
      if (!row.styles.includes(INHERITED)) continue;
      row.styles = row.styles.map((own) => (own === INHERITED ? style : own));
      row.hasChanged = true;
    }
  }

  #currentRow() {
    let row = this.rows.get(this.cursor.row);
    if (!row) {
      row = new Row();
      this.rows.set(this.cursor.row, row);
    }
    return row;
  }

  /** @param {string} character */
  #print(character) {
    // Most output is ASCII, or the lines and blocks that bars are made of.
    const isPlain = character <= "~" || (character >= "\u2500" && character <= "\u259f");
    if (!isPlain && JOINS_PREVIOUS.test(character)) {
      this.#joinToPrevious(character);
      return;
    }
    if (!isPlain && INVISIBLE.test(character)) return;

    const { cursor } = this;
    const width = !isPlain && WIDE.test(character) ? 2 : 1;
    if (cursor.column + width > WIDEST_ROW) this.#newLine();
    const row = this.#currentRow();
    row.put(cursor.column, character, cursor.style);
    if (width === 2) row.put(cursor.column + 1, SECOND_HALF, cursor.style);
    cursor.column += width;
  }

  /** @param {string} mark such as an accent */
  #joinToPrevious(mark) {
    const row = this.#currentRow();
    const column = this.cursor.column - (row.cells[this.cursor.column - 1] === SECOND_HALF ? 2 : 1);
    const cell = row.cells[column];
    if (cell && cell.length < LONGEST_CELL) row.put(column, cell + mark, row.styles[column]);
  }

  #newLine() {
    this.cursor.column = 0;
    this.cursor.row += 1;
    this.bottom = Math.max(this.bottom, this.cursor.row);
  }

  /** @param {number} rows */
  #moveDown(rows) {
    const highest = Math.min(this.cursor.row, this.bottom - SCREEN_ROWS);
    const lowest = Math.max(this.bottom, this.#origin.row + SCREEN_ROWS);
    this.cursor.row = Math.min(Math.max(this.cursor.row + rows, highest), lowest);
    this.top = Math.min(this.top, this.cursor.row);
    this.bottom = Math.max(this.bottom, this.cursor.row);
  }

  /** @param {number} column */
  #moveToColumn(column) {
    const rightmost = Math.max(this.cursor.column, SCREEN_COLUMNS);
    this.cursor.column = Math.min(Math.max(column, 0), rightmost);
  }

  /**
   * The end of a line also ends any sequence. So binary bytes can swallow at most their own line,
   * and a log can be cut at any line.
   * @param {string} character
   */
  #obeyControl(character) {
    const { cursor } = this;
    cursor.mode = character === "\x1b" ? "escape" : "text";
    if (character === "\n" || character === "\v" || character === "\f") {
      this.#newLine();
    } else if (character === "\r") {
      cursor.column = 0;
    } else if (character === "\b") {
      this.#moveToColumn(cursor.column - 1);
    } else if (character === "\t") {
      const nextStop = cursor.column + TAB_WIDTH - (cursor.column % TAB_WIDTH);
      cursor.column = Math.min(nextStop, WIDEST_ROW);
    }
  }

  /**
   * A window's title, a hyperlink's address or an image. It ends with BEL, or with ESC \.
   * @param {string} character
   */
  #takeInString(character) {
    if ("\x07\x1b\r\n".includes(character)) this.#obeyControl(character);
  }

  /** @param {string} character */
  #takeInSequence(character) {
    const { cursor } = this;
    if (character > "~") {
      cursor.mode = "text";
      this.#print(character);
    } else if (cursor.mode === "csi" && character < "@") {
      if (cursor.sequence.length < LONGEST_SEQUENCE) cursor.sequence += character;
    } else if (cursor.mode === "csi") {
      cursor.mode = "text";
      this.#obeySequence(character, cursor.sequence);
    } else if (character < "0") {
      cursor.mode = "intermediate";
    } else if (cursor.mode === "escape" && character === "[") {
      cursor.mode = "csi";
      cursor.sequence = "";
    } else {
      cursor.mode = cursor.mode === "escape" && "]PX^_".includes(character) ? "string" : "text";
    }
  }

  /**
   * @param {string} command the last character of a sequence that began with ESC [
   * @param {string} parameters
   */
  #obeySequence(command, parameters) {
    if (parameters.length === LONGEST_SEQUENCE || !/^[\d;:]*$/.test(parameters)) return;

    const { cursor } = this;
    const given = Number.parseInt(parameters, 10) || 0;
    const count = Math.max(given, 1);
    switch (command) {
      case "m":
        cursor.style = restyled(cursor.style, parameters);
        break;
      case "A":
        this.#moveDown(-count);
        break;
      case "B":
        this.#moveDown(count);
        break;
      case "C":
        this.#moveToColumn(cursor.column + count);
        break;
      case "D":
        this.#moveToColumn(cursor.column - count);
        break;
      case "E":
      case "F":
        this.#moveDown(command === "E" ? count : -count);
        cursor.column = 0;
        break;
      case "G":
        this.#moveToColumn(count - 1);
        break;
      case "K":
        this.#eraseInRow(given);
        break;
      case "J":
        // Clearing the whole screen would hide what a terminal keeps in its scrollback.
        if (given === 0) this.#eraseBelow();
        break;
    }
  }

  /** @param {number} part 0 from the cursor, 1 up to the cursor, and 2 all */
  #eraseInRow(part) {
    const row = this.#currentRow();
    if (part === 0) {
      row.eraseFrom(this.cursor.column);
    } else if (part === 1) {
      for (let column = 0; column <= this.cursor.column; column += 1) row.put(column, " ", PLAIN);
    } else if (part === 2) {
      row.eraseFrom(0);
    }
  }

  #eraseBelow() {
    this.#currentRow().eraseFrom(this.cursor.column);
    this.#deleteRows(this.cursor.row + 1, this.bottom);
    this.#erasedBelow = Math.min(this.#erasedBelow, this.cursor.row);
  }
}
