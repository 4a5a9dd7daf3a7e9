// Chooses the view, keeps it up to date, and handles keys and clicks.
import { ask, Refusal, signIn, tokenState } from "./api.js";
import { find, h, patch } from "./dom.js";
import { job } from "./job.js";
import { map } from "./map.js";
import { queue } from "./queue.js";
import { check, guide } from "./site.js";
import { timeline } from "./timeline.js";
import { usage } from "./usage.js";

const REFRESH_MS = 2000;
/** @type {Map<string, import("./parts.js").View>} */
const VIEWS = new Map(Object.entries({ "": map, timeline, queue, usage, guide, check, job }));

const main = find("main");
const tabs = [...document.querySelectorAll("nav a")];
/** @type {Map<string, Record<string, string>>} what has been typed and chosen, by address */
const remembered = new Map();
/** @type {?import("./api.js").Me} */
let me = null;
let turn = 0;
let timer = 0;
let complaint = "";

function whereAmI() {
  const [name = "", subject = ""] = location.hash.slice(2).split("/");
  const choices = remembered.get(location.hash || "#/") ?? {};
  remembered.set(location.hash || "#/", choices);
  const view = name === "job" && !subject ? queue : (VIEWS.get(name) ?? map);
  // Unlike decodeURIComponent, this leaves a stray % as it is.
  return { view, subject: new URLSearchParams(`subject=${subject}`).get("subject") ?? "", choices };
}

/** @param {string} why */
function signInPage(why) {
  return h("section.card.prose", {}, h("h1", {}, "Sign in"),
    h("p", {}, why, "On the cluster, run ", h("code", {}, "berth token"), " and paste what it prints."),
    h("form.bar", { "data-action": "sign-in" },
      h("input.grow", { name: "token", type: "password", "aria-label": "Token", placeholder: "berth_…", autocomplete: "off", required: true }),
      h("button.main", {}, "Sign in")));
}

/** @param {Node[]} nodes */
function show(nodes) {
  const before = document.querySelector(".log");
  const atEnd = !before || before.scrollHeight - before.scrollTop - before.clientHeight < 30;
  const focused = document.activeElement?.getAttribute("href");
  patch(main, nodes);
  if (atEnd) document.querySelector(".log")?.scrollTo(0, 1e9);
  // A row that has moved takes the focus with it.
  if (focused && document.activeElement?.getAttribute("href") !== focused) {
    [...main.querySelectorAll("a")].find((link) => link.getAttribute("href") === focused)?.focus();
  }
}

async function update() {
  const mine = ++turn;
  const begun = performance.now();
  const { view, subject, choices } = whereAmI();
  let again = view.live;
  clearTimeout(timer);
  try {
    if (tokenState() !== "given") return show([signInPage(tokenState() === "none" ? "" : "That is not a token. ")]);
    const who = me ?? /** @type {import("./api.js").Me} */ (await ask("me"));
    const nodes = await view.render({ me: who, subject, choices });
    if (mine !== turn) return;
    me = who;
    find("#site").textContent = who.site;
    find("#user").textContent = who.user;
    find("#notice").textContent = complaint;
    document.title = `${view.title} ${subject} · ${who.site}`;
    show(nodes.filter((node) => node instanceof Node));
  } catch (problem) {
    if (mine !== turn) return;
    const status = problem instanceof Refusal ? problem.status : 0;
    const message = problem instanceof Refusal ? problem.message : "the server does not answer";
    again = status === 0 || status >= 429;
    if (status === 401) [me, find("#user").textContent] = [null, ""];
    if (again) find("#notice").textContent = `Out of date: ${message}`;
    else show([status === 401 ? signInPage("That token has expired or been revoked. ") : h("p.card.empty", {}, message)]);
  }
  // A slow answer is asked for less often.
  if (again && !document.hidden) timer = setTimeout(update, Math.max(REFRESH_MS, 3 * (performance.now() - begun)));
}

function navigate() {
  if (location.hash.startsWith("#token=")) {
    signIn(location.hash.slice("#token=".length));
    me = null;
    history.replaceState(null, "", "#/");
  }
  for (const tab of tabs) {
    if (tab.getAttribute("href") === (location.hash || "#/")) tab.setAttribute("aria-current", "page");
    else tab.removeAttribute("aria-current");
  }
  complaint = find("#notice").textContent = "";
  whereAmI().choices.asking = "";
  main.replaceChildren();
  main.focus({ preventScroll: true });
  update();
}

/** @param {string} action */
async function act(action) {
  const { view, subject, choices } = whereAmI();
  complaint = "";
  try {
    if (action === "sign-in") signIn(choices.token);
    else if (me) await view.act?.(action, { me, subject, choices });
  } catch (problem) {
    complaint = problem instanceof Refusal ? problem.message : "The server does not answer.";
    if (problem instanceof Refusal && problem.status === 401) me = null;
  }
  if (action === "sign-in") navigate();
  else update();
}

function changeTheme() {
  const root = document.documentElement;
  const dark = (root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "")) === "dark";
  root.dataset.theme = dark ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.theme);
}

/** @param {number} step */
function moveFocus(step) {
  const stops = /** @type {HTMLElement[]} */ ([...main.querySelectorAll("[data-stop]")]);
  const at = stops.findIndex((stop) => stop === document.activeElement);
  stops[Math.max(at + step, 0)]?.focus();
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const field = event.target instanceof Element ? event.target.closest("input, textarea, select") : null;
  if (field && event.key === "Escape") main.focus({ preventScroll: true });
  if (field && event.key === "Enter" && (event.ctrlKey || event.metaKey)) field.closest("form")?.requestSubmit();
  if (field || event.ctrlKey || event.metaKey || event.altKey) return;
  const tab = tabs[Number(event.key) - 1];
  if (tab) location.hash = tab.getAttribute("href") ?? "";
  else if (event.key === "j" || event.key === "k") moveFocus(event.key === "j" ? 1 : -1);
  else if (event.key === "/") /** @type {?HTMLElement} */ (main.querySelector("textarea, input"))?.focus();
  else if (event.key === "t") changeTheme();
  else return;
  event.preventDefault();
}

main.addEventListener("input", ({ target }) => {
  const field = /** @type {HTMLInputElement} */ (target);
  Object.assign(whereAmI().choices, { [field.name]: field.value, page: "0" });
  if (!field.form) update();
});
main.addEventListener("click", ({ target, detail }) => {
  // The second half of a double click would land on whatever the first one has brought up.
  if (detail > 1 && /** @type {Element} */ (target).closest("[data-action]")) return;
  const { action, page } = /** @type {Element} */ (target).closest("button")?.dataset ?? {};
  if (page) whereAmI().choices.page = page;
  if (page) update();
  if (action) act(action);
});
main.addEventListener("submit", (event) => {
  event.preventDefault();
  act(/** @type {HTMLElement} */ (event.target).dataset.action ?? "");
});
find("#theme").addEventListener("click", changeTheme);
document.addEventListener("keydown", onKey);
document.addEventListener("visibilitychange", () => document.hidden || update());
window.addEventListener("hashchange", navigate);

const theme = localStorage.getItem("theme");
if (theme) document.documentElement.dataset.theme = theme;
navigate();
