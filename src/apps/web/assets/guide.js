// The site's guide, as `berth site guide` prints it.
import { h } from "./dom.js";

/** @type {import("./view.js").View} */
export const guide = {
  title: "Guide",

  render({ loader }) {
    const { data, refusal } = loader.load("guide", {}, { everyMs: 60_000 });
    if (!data) return [refusal && h("p.card.empty", {}, refusal.message)];

    // The server has made this from Markdown, in which any HTML stays text.
    const { body } = new DOMParser().parseFromString(data.html, "text/html");
    const parts = [...body.childNodes].map((part) =>
      part.nodeName === "TABLE" ? h("div.scrolls", {}, part) : part,
    );
    return [h("article.card.prose", {}, parts)];
  },
};
