// The keyboard's shortcuts, and the theme.
import { find } from "./dom.js";

export function restoreTheme() {
  const theme = localStorage.getItem("theme");
  if (theme) document.documentElement.dataset.theme = theme;
}

export function changeTheme() {
  const root = document.documentElement;
  const usual = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? usual) === "dark" ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.theme);
}

/** @param {number} step */
function moveFocus(step) {
  const stops = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("[data-stop]")]);
  const at = stops.findIndex((stop) => stop === document.activeElement);
  stops[Math.max(at + step, 0)]?.focus();
}

/**
 * @param {KeyboardEvent} event
 * @param {Element} field
 */
function onKeyInField(event, field) {
  if (event.key === "Escape") {
    // Or a search field would be emptied as well.
    event.preventDefault();
    find("main").focus({ preventScroll: true });
  }
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    field.closest("form")?.requestSubmit();
  }
}

/** @type {Map<string, () => void>} */
const SHORTCUTS = new Map([
  ["j", () => moveFocus(1)],
  ["k", () => moveFocus(-1)],
  ["/", () => find("main textarea, main input")?.focus()],
  ["t", changeTheme],
]);

/** @param {KeyboardEvent} event */
export function onKey(event) {
  const field = event.target instanceof Element && event.target.closest("input, textarea, select");
  if (field) {
    onKeyInField(event, field);
    return;
  }
  if (event.ctrlKey || event.metaKey || event.altKey) return;

  const tab = document.querySelectorAll("nav a")[Number(event.key) - 1];
  const shortcut = SHORTCUTS.get(event.key);
  if (tab) location.hash = tab.getAttribute("href") ?? "";
  shortcut?.();
  if (tab || shortcut) event.preventDefault();
}
