// The site's guide, and the box that checks a script by its rules.
import { ask } from "./api.js";
import { h } from "./dom.js";
import { findingBlock } from "./parts.js";

/** @type {import("./parts.js").View} */
export const guide = {
  title: "Guide",
  live: false,
  async render() {
    // The server has made this from Markdown, in which any HTML stays text.
    const { body } = new DOMParser().parseFromString((await ask("guide")).html, "text/html");
    return [h("article.card.prose", {}, [...body.childNodes])];
  },
};

const EXAMPLE = "#!/bin/bash\n#SBATCH --gres=gpu:1\n#SBATCH --time=2:00:00\npython train.py";

/** @type {?{findings: import("./api.js").Finding[], lines: string[]}} */
let checked = null;

function verdict() {
  if (!checked) return [h("p.muted", {}, "Paste a Slurm, PBS or LSF script. It is checked against this site's rules and your own files, and nothing is run.")];
  const { findings, lines } = checked;
  const refused = findings.some(({ severity }) => severity === "error");
  const word = findings.length === 0 ? "Nothing found" : "It would be queued";
  return [
    h(`span.pill.${refused ? "bad" : "good"}`, {}, refused ? "It would be refused" : word),
    ...findings.map((finding) => findingBlock(finding, lines[(finding.line ?? 0) - 1])),
  ];
}

/** @type {import("./parts.js").View} */
export const check = {
  title: "Check",
  live: false,
  async render({ choices }) {
    return [
      h("h1", {}, "Check a script"),
      h("div.plots", {},
        h("form.card", { "data-action": "check" },
          h("textarea", { name: "script", "aria-label": "Script", placeholder: EXAMPLE, spellcheck: "false", required: true }, choices.script),
          h("div.bar", {},
            h("input.grow", { name: "folder", "aria-label": "Folder", placeholder: "The folder that you would submit it from (~)", value: choices.folder }),
            h("button.main", { title: "Ctrl+Enter" }, "Check"))),
        h("section.card", { "aria-live": "polite" }, h("h2", {}, "Findings"), verdict())),
    ];
  },
  async act(_, { choices }) {
    checked = null;
    const { findings } = await ask("check", { folder: choices.folder ?? "" }, choices.script);
    checked = { findings, lines: choices.script.split("\n") };
  },
};
