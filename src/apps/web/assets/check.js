// `berth check` on a pasted script.
import { ask } from "./api.js";
import { h } from "./dom.js";
import { findingBlock } from "./parts.js";

/** @typedef {Record<string, string>} Draft */
/** @typedef {{script: string, folder: string, findings: import("./types.js").Finding[]}} Verdict */

const EXAMPLE = "#!/bin/bash\n#SBATCH --gres=gpu:1\n#SBATCH --time=2:00:00\npython train.py";

/** @type {WeakMap<Draft, Verdict>} So a verdict goes when its user's draft does. */
const verdicts = new WeakMap();

/** @param {Draft} draft */
function verdictOn(draft) {
  const verdict = verdicts.get(draft);
  if (!verdict) {
    const help =
      "Paste a Slurm, PBS or LSF script. It is checked against this site's rules and your own files, and nothing is run.";
    return [h("p.muted", {}, help)];
  }
  if (verdict.script !== draft.script || verdict.folder !== (draft.folder ?? "")) {
    return [h("p.muted", {}, "The script or its folder has changed since the last check.")];
  }

  const { findings } = verdict;
  const lines = verdict.script.split("\n");
  const isRefused = findings.some(({ severity }) => severity === "error");
  const acceptance = findings.length === 0 ? "Nothing found" : "It would be queued";
  return [
    isRefused ? h("span.pill.bad", {}, "It would be refused") : h("span.pill.good", {}, acceptance),
    ...findings.map((finding) => findingBlock(finding, lines[(finding.line ?? 0) - 1])),
  ];
}

/** @param {Draft} draft */
function scriptForm(draft) {
  const script = h(
    "textarea",
    {
      name: "script",
      "aria-label": "Script",
      placeholder: EXAMPLE,
      spellcheck: "false",
      required: true,
    },
    draft.script,
  );
  const folder = h("input.grow", {
    name: "folder",
    "aria-label": "Folder",
    placeholder: "The folder to submit it from (~)",
    value: draft.folder,
  });
  return h(
    "form.card",
    { "data-action": "check" },
    script,
    h("div.bar", {}, folder, h("button.main", { title: "Ctrl+Enter" }, "Check")),
  );
}

/** @type {import("./view.js").View} */
export const check = {
  title: "Check",

  render: ({ draft }) => [
    h("h1", {}, "Check a script"),
    h(
      "div.halves",
      {},
      scriptForm(draft),
      h("section.card", { "aria-live": "polite" }, h("h2", {}, "Findings"), verdictOn(draft)),
    ),
  ],

  operation: (_, { draft }) => ({
    subject: "The script",
    participle: "checked",
    isHarmless: true,
    async run() {
      const { script, folder = "" } = draft;
      verdicts.delete(draft);
      const { findings } = await ask("check", { folder }, script);
      verdicts.set(draft, { script, folder, findings });
    },
  }),
};
