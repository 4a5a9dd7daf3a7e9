// Small pieces that several views are built from.
import { h } from "./dom.js";
import { linkTo } from "./view.js";

/** @import {Child} from "./dom.js" */

/**
 * @param {string} title
 * @param {...(Child | Child[])} content
 */
export function card(title, ...content) {
  return h("section.card", { "data-key": title }, h("h2", {}, title), ...content);
}

/**
 * A card whose table reaches its edges, and scrolls sideways if it is too wide.
 * @param {string} title
 * @param {...Child} content
 */
export function tableCard(title, ...content) {
  return h("section.card.flush", { "data-key": title }, h("h2", {}, title), content);
}

/**
 * @param {string} question
 * @param {string} answer
 * @param {string} tone
 * @param {...Child} detail
 */
export function answerCard(question, answer, tone, ...detail) {
  return h(
    `section.card.answer.${tone}`,
    {},
    h("h2", {}, question),
    h("strong", {}, answer),
    h("p", {}, detail),
  );
}

/** @param {[string, Child | Child[]][]} rows those with no value are left out */
export function facts(rows) {
  const given = rows.filter(([, value]) => (Array.isArray(value) ? value.length > 0 : value));
  return h(
    "dl.facts",
    {},
    given.flatMap(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );
}

/**
 * A heading that starts with # is over numbers.
 * @param {string[]} headings
 * @param {Node[]} rows
 */
export function table(headings, rows) {
  const cells = headings.map((name) =>
    h(name.startsWith("#") ? "th.number" : "th", { scope: "col" }, name.replace(/^#/, "")),
  );
  return h(
    "div.scrolls",
    {},
    h("table", {}, h("thead", {}, h("tr", {}, cells)), h("tbody", {}, rows)),
  );
}

/**
 * @param {number} percent
 * @param {string} [classes]
 */
export function meter(percent, classes = "") {
  return h(`span.meter.${classes}`, { style: `--part: ${Math.min(percent, 100).toFixed(1)}%` });
}

/** @param {[string, string][]} entries each a label and a colour's name */
export function legend(entries) {
  const keys = entries.map(([label, tone]) =>
    h("span", {}, h("i", { style: `--tone: var(--${tone})` }), label),
  );
  return h("div.legend.rest", {}, keys);
}

/**
 * @param {string} id
 * @param {string} [text]
 */
export function jobLink(id, text = id) {
  return h("a", { href: linkTo("job", id) }, text);
}

/** @param {string} name */
export function nodeLink(name) {
  return h("a", { href: linkTo("node", name) }, name);
}

/**
 * @param {Child[]} items
 * @returns {Child[]}
 */
export function withCommas(items) {
  return items.flatMap((item, index) => (index === 0 ? [item] : [", ", item]));
}

/**
 * @param {import("./types.js").Finding} finding
 * @param {string} [source] the line that it is about
 */
export function findingBlock(finding, source) {
  const tone = { error: "bad", warning: "warn" }[finding.severity] ?? "";
  const place = h("span.muted", {}, finding.line ? `line ${finding.line} · ` : "", finding.rule);
  return h(
    `div.finding.${tone}`,
    {},
    h("p", {}, h("span.pill", {}, finding.severity), " ", place),
    h("p", {}, finding.message),
    source && h("pre", {}, source),
    finding.fix && h("p.muted", {}, `Fix: ${finding.fix}`),
  );
}

/**
 * A list whose value is kept in the address, under `name`.
 * @param {string} name
 * @param {string} label
 * @param {string} chosen
 * @param {[string, string][]} options each a value and its text
 */
export function choice(name, label, chosen, options) {
  const items = options.map(([value, text]) =>
    h("option", { value, selected: value === chosen }, text),
  );
  return h("select", { name, "aria-label": label }, items);
}

/**
 * @param {string} placeholder
 * @param {Record<string, string>} choices
 */
export function filterBox(placeholder, choices) {
  return h("input", {
    type: "search",
    name: "q",
    placeholder,
    "aria-label": placeholder,
    value: choices.q,
    size: 30,
  });
}

/**
 * Whether each word that has been typed is in one of the texts, in any case.
 * @param {Record<string, string>} choices
 * @param {string[]} texts
 */
export function fitsFilter(choices, texts) {
  const all = texts.join(" ").toLowerCase();
  const words = (choices.q ?? "").toLowerCase().split(" ");
  return words.every((word) => all.includes(word));
}

/**
 * @param {string} name under which the page's number is kept in the address
 * @param {number} page from 0
 * @param {boolean} hasMore
 * @param {string} range
 */
export function pageButtons(name, page, hasMore, range) {
  if (page === 0 && !hasMore) return null;
  return h(
    "div.bar.pager",
    { "data-key": `pager ${name}` },
    h("button", { "data-pager": name, "data-page": page - 1, disabled: page === 0 }, "Previous"),
    h("button", { "data-pager": name, "data-page": page + 1, disabled: !hasMore }, "Next"),
    h("span.muted", {}, range),
  );
}

/**
 * For a list whose length is known.
 * @param {number} page from 0
 * @param {number} length of a page
 * @param {number} total
 */
export function pager(page, length, total) {
  const [first, last] = [page * length + 1, (page + 1) * length].map((row) =>
    Math.min(row, total).toLocaleString("en"),
  );
  return pageButtons(
    "page",
    page,
    (page + 1) * length < total,
    `${first}–${last} of ${total.toLocaleString("en")}`,
  );
}

/**
 * @param {string} action
 * @param {string} text
 * @param {string} [classes]
 */
export function actionButton(action, text, classes = "") {
  return h(`button.${classes}`, { type: "button", "data-action": action }, text);
}

/**
 * A button whose action must then be confirmed. With no action, it withdraws the question.
 * @param {string} action
 * @param {string} text
 * @param {string} [classes]
 */
export function askingButton(action, text, classes = "") {
  return h(
    `button.${classes}`,
    { type: "button", "data-ask": action, "data-focus": action === "" },
    text,
  );
}
