import { createRequire } from "node:module";

// scripts/setup puts the linters in .cache/js.
const js = createRequire(new URL(".cache/js/", import.meta.url))("@eslint/js");

export default [
  js.configs.recommended,
  {
    rules: {
      "no-undef": "off", // tsc knows the browser's names
      eqeqeq: "error",
      "prefer-const": "error",
      // Users' text must stay text.
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property })),
      ],
    },
  },
];
