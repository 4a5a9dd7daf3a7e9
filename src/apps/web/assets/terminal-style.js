// The colours and attributes that a program chooses with ESC [ ... m, and how the page shows them.

/** @typedef {?number[]} Colour red, green and blue, or null for the page's own */
/**
 * @typedef {object} Style never changed, so that cells can share one
 * @property {Colour} colour
 * @property {Colour} background
 * @property {boolean} bold
 * @property {boolean} dim
 * @property {boolean} italic
 * @property {boolean} underline
 * @property {boolean} inverse
 * @property {boolean} strike
 */

/** @type {Style} */
export const PLAIN = {
  colour: null,
  background: null,
  bold: false,
  dim: false,
  italic: false,
  underline: false,
  inverse: false,
  strike: false,
};

/** Black, red, green, yellow, blue, magenta, cyan and white, and then their bright forms. */
const NAMED_COLOURS = [
  [0, 0, 0],
  [205, 49, 49],
  [13, 188, 121],
  [229, 192, 16],
  [36, 114, 200],
  [188, 63, 188],
  [17, 168, 205],
  [229, 229, 229],
  [102, 102, 102],
  [241, 76, 76],
  [35, 209, 139],
  [245, 225, 67],
  [59, 142, 234],
  [214, 112, 214],
  [41, 184, 219],
  [255, 255, 255],
];
/** Behind inverse text that has no colour. It stands out from a light page and from a dark one. */
const INVERSE_PAPER = [85, 92, 105];

/**
 * Blinking and hiding are left out, so that all of a log can be read.
 * @type {Record<number, Partial<Style>>}
 */
const CHANGES = {
  0: PLAIN,
  1: { bold: true },
  2: { dim: true },
  3: { italic: true },
  4: { underline: true },
  7: { inverse: true },
  9: { strike: true },
  21: { underline: true },
  22: { bold: false, dim: false },
  23: { italic: false },
  24: { underline: false },
  27: { inverse: false },
  29: { strike: false },
  39: { colour: null },
  49: { background: null },
};
for (let number = 0; number < 8; number += 1) {
  CHANGES[30 + number] = { colour: NAMED_COLOURS[number] };
  CHANGES[40 + number] = { background: NAMED_COLOURS[number] };
  CHANGES[90 + number] = { colour: NAMED_COLOURS[number + 8] };
  CHANGES[100 + number] = { background: NAMED_COLOURS[number + 8] };
}

const EXTENDED_COLOUR = 38;
const EXTENDED_BACKGROUND = 48;
const EXTENDED_UNDERLINE = 58;

/**
 * xterm's 256 colours: 16 named ones, a cube of 6 by 6 by 6, and 24 greys.
 * @param {number} number
 * @returns {Colour}
 */
function indexedColour(number) {
  if (number < 16) return NAMED_COLOURS[number];
  if (number >= 232) return Array(3).fill(8 + (number - 232) * 10);

  const steps = [36, 6, 1].map((unit) => Math.floor((number - 16) / unit) % 6);
  return steps.map((step) => (step === 0 ? 0 : 55 + step * 40));
}

/**
 * Takes "5;N" or "2;R;G;B" off the front of the numbers.
 * @param {number[]} numbers
 * @returns {Colour}
 */
function takeColour(numbers) {
  const kind = numbers.shift();
  if (kind !== 5 && kind !== 2) return null;

  const count = kind === 5 ? 1 : 3;
  const values = numbers.splice(0, count);
  if (values.length < count || values.some((value) => value > 255)) return null;
  return kind === 5 ? indexedColour(values[0]) : values;
}

/**
 * Turns the form with colons, such as "38:2::R:G:B" or "4:3", into the usual one.
 * @param {string} parameter
 */
function numbersOf(parameter) {
  const [code, ...rest] = parameter.split(":").map(Number);
  if (code === 4 && rest.length > 0) return [rest[0] === 0 ? 24 : 4];
  if (rest[0] === 2) return [code, 2, ...rest.slice(-3)];
  return [code, ...rest];
}

/**
 * @param {Style} style
 * @param {string} parameters such as "1;38;5;208"
 * @returns {Style}
 */
export function restyled(style, parameters) {
  if (parameters === "" || parameters === "0") return PLAIN;

  const next = { ...style };
  const numbers = parameters.split(";").flatMap(numbersOf);
  while (numbers.length > 0) {
    const code = numbers.shift() ?? 0;
    if (code === EXTENDED_COLOUR) {
      next.colour = takeColour(numbers);
    } else if (code === EXTENDED_BACKGROUND) {
      next.background = takeColour(numbers);
    } else if (code === EXTENDED_UNDERLINE) {
      takeColour(numbers);
    } else {
      Object.assign(next, CHANGES[code]);
    }
  }
  return next;
}

/**
 * Whether black text is easier to read on the colour than white.
 * @param {number[]} colour
 */
function isLight(colour) {
  const [red, green, blue] = colour.map((value) => (value / 255) ** 2.2);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.18;
}

/**
 * A program does not know what the page's background is. So log.css keeps the hue of `--ink`, and
 * changes its lightness until it can be read on the page, or on `--paper`.
 * @param {Style} style
 * @returns {{classes: string[], properties: [string, string][]}}
 */
export function appearance(style) {
  const flags = /** @type {const} */ (["bold", "dim", "italic", "underline", "strike"]);
  /** @type {string[]} */
  const classes = flags.filter((flag) => style[flag]);
  /** @type {[string, string][]} */
  const properties = [];

  const ink = style.inverse ? style.background : style.colour;
  if (ink) {
    classes.push("ink");
    properties.push(["--ink", `rgb(${ink.join(" ")})`]);
  }

  const paper = style.inverse ? (style.colour ?? INVERSE_PAPER) : style.background;
  if (paper) {
    classes.push(isLight(paper) ? "on-light" : "on-dark");
    properties.push(["--paper", `rgb(${paper.join(" ")})`]);
  }
  return { classes: classes.map((name) => `ansi-${name}`), properties };
}
