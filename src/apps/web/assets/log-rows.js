// Shows a terminal's rows in a box that scrolls. Output only ever becomes text nodes.
import { h } from "./dom.js";
import { appearance } from "./terminal-style.js";

/** @import {Row, Span, Terminal} from "./terminal.js" */
/** @typedef {{row: number, text: string}} Mark a row, and the text to pick out in it */

/** How far from the end, in pixels, still counts as being there. */
const END_MARGIN = 8;

/**
 * Like the server's search, this goes only by the case of ASCII letters. It keeps the length.
 * @param {string} text
 */
function inLowerCase(text) {
  return text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}

/**
 * @param {string} line
 * @param {string} text
 */
export function findText(line, text) {
  return inLowerCase(line).indexOf(inLowerCase(text));
}

/**
 * @param {Span} span
 * @returns {Node}
 */
function spanNode({ text, style }) {
  const { classes, properties } = appearance(style);
  if (classes.length === 0) return document.createTextNode(text);

  const element = h("span", {}, text);
  element.classList.add(...classes);
  for (const [name, value] of properties) element.style.setProperty(name, value);
  return element;
}

/**
 * @param {Span[]} spans
 * @param {number} first
 * @param {number} end
 * @returns {Span[]} those of their characters from `first` up to `end`
 */
function sliceSpans(spans, first, end) {
  const sliced = [];
  let passed = 0;
  for (const { text, style } of spans) {
    const part = text.slice(Math.max(first - passed, 0), Math.max(end - passed, 0));
    if (part) sliced.push({ text: part, style });
    passed += text.length;
  }
  return sliced;
}

/**
 * @param {Row} row
 * @param {string} marked
 * @returns {Node[]}
 */
function rowNodes(row, marked) {
  const spans = row.spans();
  const first = marked ? findText(row.text(), marked) : -1;
  if (first < 0) return spans.map(spanNode);

  const end = first + marked.length;
  return [
    ...sliceSpans(spans, 0, first).map(spanNode),
    h("mark", {}, row.text().slice(first, end)),
    ...sliceSpans(spans, end, Infinity).map(spanNode),
  ];
}

export class LogRows {
  #rows = h("pre.log-rows");
  #box;
  /** @type {?Terminal} */
  #terminal = null;
  /** @type {Map<number, {element: Element, row: Row | undefined, marked: string}>} By number. */
  #drawn = new Map();
  #wasAtEnd = false;

  /**
   * @param {Element} above scrolls with the rows
   * @param {Element} below
   */
  constructor(above, below) {
    const attributes = { tabindex: 0, role: "region", "aria-label": "The job's log" };
    this.#box = h("div.log-box", attributes, above, this.#rows, below);
    this.#box.addEventListener("scroll", () => {
      this.#wasAtEnd = this.isAtEnd;
    });
    // Turning a phone wraps the rows anew, which must not stop the following.
    new ResizeObserver(() => {
      if (this.#wasAtEnd) this.scrollToEnd();
    }).observe(this.#box);
  }

  get element() {
    return this.#box;
  }

  get isAtEnd() {
    const box = this.#box;
    return box.scrollHeight - box.scrollTop - box.clientHeight <= END_MARGIN;
  }

  scrollToStart() {
    this.#scrollTo(0);
  }

  scrollToEnd() {
    this.#scrollTo(this.#box.scrollHeight);
  }

  scrollToMark() {
    const target = this.#rows.querySelector("mark") ?? this.#rows.querySelector(".log-marked");
    if (target) this.#bringTo(target, this.#box.clientHeight / 2);
  }

  /**
   * Keeps the rows that are in view where they are, while `change` adds or removes others.
   * @param {() => void} change
   */
  keepingPlace(change) {
    const anchor = this.#firstRowInView();
    const distance = anchor ? this.#distanceFromTop(anchor) : 0;
    change();
    if (anchor?.isConnected) this.#bringTo(anchor, distance);
  }

  /**
   * Leaves the rows that have not changed alone, so that a selection in them survives.
   * @param {Terminal} terminal
   * @param {?Mark} mark
   */
  draw(terminal, mark) {
    const numbers = terminal.shownRows();
    const wanted = new Set(terminal === this.#terminal ? numbers : []);
    this.#terminal = terminal;
    for (const [number, { element }] of this.#drawn) {
      if (wanted.has(number)) continue;
      element.remove();
      this.#drawn.delete(number);
    }

    /** @type {?Element} */
    let following = null;
    for (const number of numbers.reverse()) {
      const marked = mark?.row === number ? mark.text : "";
      const element = this.#drawRow(number, terminal.rows.get(number), marked);
      if (!element.parentNode) this.#rows.insertBefore(element, following);
      following = element;
    }
  }

  /**
   * @param {number} number
   * @param {Row | undefined} row
   * @param {string} marked
   */
  #drawRow(number, row, marked) {
    const old = this.#drawn.get(number);
    if (old && old.row === row && old.marked === marked && !row?.hasChanged) return old.element;

    const element = old?.element ?? h("span.log-row");
    element.classList.toggle("log-marked", marked !== "");
    element.replaceChildren(...(row ? rowNodes(row, marked) : []), "\n");
    if (row) row.hasChanged = false;
    this.#drawn.set(number, { element, row, marked });
    return element;
  }

  /** @param {number} pixels */
  #scrollTo(pixels) {
    this.#box.scrollTop = pixels;
    this.#wasAtEnd = this.isAtEnd;
  }

  /**
   * @param {Element} element
   * @param {number} distance from the top of the box
   */
  #bringTo(element, distance) {
    this.#scrollTo(this.#box.scrollTop + this.#distanceFromTop(element) - distance);
  }

  /** @param {Element} element */
  #distanceFromTop(element) {
    return element.getBoundingClientRect().top - this.#box.getBoundingClientRect().top;
  }

  #firstRowInView() {
    const rows = this.#rows.children;
    let low = 0;
    let high = rows.length - 1;
    while (low < high) {
      const middle = Math.floor((low + high) / 2);
      if (this.#distanceFromTop(rows[middle]) < 0) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return rows.item(low);
  }
}
