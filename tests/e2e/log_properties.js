// Seeded tests of the log viewer's logic, which test_dashboard_logs.py runs in the browser.
// Each returns what is wrong, or null.

function randomSource(seed) {
  let state = seed;
  const below = (bound) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * bound);
  };
  return { below, pick: (choices) => choices[below(choices.length)] };
}

const TEXTS = ["a", "word ", "a longer piece of text", "█▌", "训练", "é", "🚀", "<b>", "\t", "\b"];
const LINE_ENDS = ["\n", "\n", "\r", "\r\n"];
const SEQUENCES = ["A", "2A", "B", "3C", "2D", "E", "F", "5G", "K", "1K", "2K", "J", "?25l", "2J"];
const COLOURS = ["0m", "0;1;31m", "0;38;5;208m", "0;48;2;1;2;3m", "0;38:2::9:9:9m", "0;7m"];
const JUNK = ["\x1b", "\x1b[", "\x1b]8;;", "\x07", "\x1b\\", "\x1bP", "\0", "\x9b", "\u202e", ";"];
const HUGE = ["999999999999A", "999999999999B", "999999999999C", "38;5;999m", "38;2m", "38m"];

function randomOutput(random, withJunk) {
  const introduced = (endings) => endings.map((ending) => `\x1b[${ending}`);
  const kinds = [TEXTS, TEXTS, LINE_ENDS, introduced(SEQUENCES), introduced(COLOURS)];
  if (withJunk) kinds.push(JUNK, introduced(HUGE), [String.fromCodePoint(random.below(0x3000))]);
  return Array.from({ length: 120 }, () => random.pick(random.pick(kinds))).join("");
}

function drawn(Terminal, ...pieces) {
  const terminal = new Terminal();
  for (const piece of pieces) terminal.write(piece);
  return terminal;
}

/** Each visible character with its style, by its place counted from the cursor's row. */
function picture(terminal) {
  const cells = [];
  for (const number of terminal.shownRows()) {
    const row = terminal.rows.get(number);
    row?.cells.forEach((cell, column) => {
      if (cell?.trim())
        cells.push([number - terminal.cursor.row, column, cell, row.styles[column]]);
    });
  }
  return JSON.stringify(cells);
}

export function anyBytesGiveBoundedTextHoweverTheyAreCut({ Terminal, appearance }, seed) {
  const random = randomSource(seed);
  const output = randomOutput(random, true);
  const whole = drawn(Terminal, output);
  if (picture(whole) !== picture(drawn(Terminal, ...output))) return "cutting changes the result";
  if (/[\p{Cc}\u202e]/u.test(whole.lines().join(""))) return "a control character is shown";
  if (whole.bottom - whole.top > 600) return "there are too many rows";

  const styles = [...whole.rows.values()].flatMap((row) => row.styles);
  const values = styles.flatMap((style) => appearance(style).properties.map(([, value]) => value));
  return values.find((value) => !/^rgb\(\d+ \d+ \d+\)$/.test(value)) ?? null;
}

export function readingBackwardsGivesTheSamePicture({ Terminal }, seed) {
  const random = randomSource(seed);
  const pieces = Array.from({ length: 3 }, () => randomOutput(random, false) + random.pick("\r\n"));
  const backwards = drawn(Terminal, pieces[2]);
  backwards.prepend(drawn(Terminal, pieces[1]));
  backwards.prepend(drawn(Terminal, pieces[0]));
  return picture(backwards) === picture(drawn(Terminal, ...pieces)) ? null : "it differs";
}

/** A server for a log of ASCII text. */
function sourceOf(text) {
  return {
    async read({ offset, before, length }) {
      const next = Math.min(
        offset === undefined ? (before ?? Infinity) : offset + length,
        text.length,
      );
      let first = offset ?? Math.max(next - length, 0);
      if (offset === undefined && first > 0)
        first += text.slice(first, next - 1).search(/[\r\n]/) + 1;
      return {
        offset: first,
        next,
        size: text.length,
        text: text.slice(first, next),
        fingerprint: null,
      };
    },
    lineStart: async (before) => text.lastIndexOf("\n", before - 1) + 1,
  };
}

export async function aWindowShowsConsecutiveLinesWhereverItGoes({ LogWindow }, seed) {
  const random = randomSource(seed);
  const count = 20_000;
  const bar = (redrawings) => "\rbusy\n\x1b[32minner\x1b[0m\x1b[A".repeat(redrawings) + "\r\x1b[J";
  const line = (_, number) => `${bar(random.below(500) === 0 ? 2000 : 0)}${number} is a line\n`;
  const shown = new LogWindow(sourceOf(Array.from({ length: count }, line).join("")));

  await shown.openAtEnd();
  const steps = [...Array(12).fill("readEarlier"), ...Array(12).fill("readLater")];
  steps.push(...steps.map(() => random.pick(steps)));
  for (const step of steps) {
    await shown[step]();
    // At either edge, a row may be cut or may still have a bar.
    const lines = shown.terminal.lines().slice(2, -2);
    const first = Number.parseInt(lines[0], 10);
    const wrong = lines.find((text, index) => text !== `${first + index} is a line`);
    if (wrong !== undefined) return `after ${step}, a line is '${wrong}'`;
    if (lines.length < 50 || shown.terminal.rows.size > 5201) return `${lines.length} lines`;
  }
  return null;
}
