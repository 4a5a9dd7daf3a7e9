// The site's guide, as `berth site guide` prints it.
import { h } from "./dom.js";

/**
 * On a phone each row becomes a list, so every cell needs its column's heading.
 * @param {HTMLTableElement} table
 */
function fitted(table) {
  const headings = [...table.querySelectorAll("th")].map((cell) => cell.textContent ?? "");
  for (const cell of table.querySelectorAll("td")) cell.dataset.heading = headings[cell.cellIndex];
  return h(headings.length > 2 ? "div.scrolls.listed" : "div.scrolls", {}, table);
}

/** @type {import("./view.js").View} */
export const guide = {
  title: "Guide",

  render({ loader }) {
    const { data, refusal } = loader.load("guide", {}, { everyMs: 60_000 });
    if (!data) return [refusal && h("p.card.empty", {}, refusal.message)];

    // The server has made this from Markdown, in which any HTML stays text.
    const { body } = new DOMParser().parseFromString(data.html, "text/html");
    const parts = [...body.childNodes].map((part) =>
      part instanceof HTMLTableElement ? fitted(part) : part,
    );
    return [h("article.card.prose", {}, parts)];
  },
};
