// Draws the view that the address names, and draws it again whenever anything changes.
//
//   Feed     what the server pushes   --+
//   Loader   what is fetched            +--> view.render() --> patch(main)
//   Session  who is signed in         --+
import { isSignedOut } from "./api.js";
import { check } from "./check.js";
import { find, h, patch } from "./dom.js";
import { Feed, Live } from "./feed.js";
import { clockWithSeconds } from "./format.js";
import { guide } from "./guide.js";
import { job } from "./job.js";
import { changeTheme, onKey, restoreTheme } from "./keys.js";
import { Loader } from "./loader.js";
import { map } from "./map.js";
import { node } from "./node.js";
import { clearOutcome, perform } from "./operation.js";
import { queue } from "./queue.js";
import { Session, signInPage } from "./session.js";
import { timeline } from "./timeline.js";
import { usage } from "./usage.js";
import { choose, currentAddress, linkTo } from "./view.js";

/** @import {Place, View} from "./view.js" */

/** @type {Map<string, View>} */
const VIEWS = new Map(Object.entries({ "": map, timeline, queue, usage, guide, check, job, node }));
/** Each search is a pass over the whole queue, so it waits for a pause in the typing. */
const TYPING_PAUSE_MS = 120;

const main = find("main");
const session = new Session(draw);
const feed = new Feed(draw);
const loader = new Loader(draw);
let asking = "";
let typingTimer = 0;
let wasOutOfDate = false;

/** @param {import("./types.js").Me} me */
function whereAmI(me) {
  const address = currentAddress();
  const lacksSubject = ["job", "node"].includes(address.name) && !address.subject;
  const view = lacksSubject ? queue : (VIEWS.get(address.name) ?? map);
  /** @type {Place} */
  const place = { ...address, me, draft: session.draft, asking };
  return { view, place };
}

/** @param {import("./types.js").Me} me */
function drawView(me) {
  const { view, place } = whereAmI(me);
  document.title = `${view.title} ${place.subject} · ${me.site}`;
  if (!document.hidden) feed.follow(view.topics?.(place) ?? {});

  // A search that is refused must stay on the page, so that it can be changed.
  const refusal =
    feed.refusal && h("p.card.empty", { "data-key": "refusal" }, feed.refusal.message);
  const canRender = feed.live || feed.refusal || !view.topics;
  const parts = canRender ? view.render({ ...place, live: feed.live ?? new Live(), loader }) : [];
  patch(main, refusal ? [parts[0], refusal] : parts);
  loader.dropUnused();
}

function drawOutage() {
  const reason = session.me ? feed.outage || loader.outage : session.outage;
  const hasOldData = Boolean(session.me && feed.live && feed.outage);
  const since = hasOldData ? ` since ${clockWithSeconds(feed.heardAt)}` : "";
  const text = reason && `Out of date${since}: ${reason}. The page keeps trying.`;
  // Setting it again would make a screen reader say it again.
  if (find("#outage").textContent !== text) find("#outage").textContent = text;
  main.classList.toggle("stale", hasOldData);
}

function draw() {
  if (session.me && isSignedOut(feed.refusal)) {
    session.end("Your token has expired or been revoked.");
    clearOutcome();
  }

  if (wasOutOfDate && !feed.outage) loader.expireAll();
  wasOutOfDate = feed.outage !== "";

  const { me } = session;
  find("#site").textContent = me?.site ?? "";
  find("#user").textContent = me?.user ?? "";
  find("#sign-out").hidden = !me;
  if (me) {
    drawView(me);
  } else {
    feed.reset();
    loader.reset();
    document.title = "berth";
    patch(main, [session.needsToken && signInPage(session.remark)]);
  }
  drawOutage();
}

function navigate() {
  if (location.hash.startsWith("#token=")) {
    const token = location.hash.slice("#token=".length);
    history.replaceState(null, "", "#/");
    session.signIn(token);
  }

  const here = linkTo(currentAddress().name);
  for (const tab of document.querySelectorAll("nav a")) {
    tab.setAttribute("aria-current", tab.getAttribute("href") === here ? "page" : "false");
  }
  asking = "";
  feed.reset();
  loader.reset();
  clearOutcome();
  main.replaceChildren();
  main.focus({ preventScroll: true });
  draw();
}

/** @param {string} action */
async function act(action) {
  if (!session.me) return;
  const { view, place } = whereAmI(session.me);
  const operation = view.operation?.(action, place);
  asking = "";
  draw();
  if (operation) await perform(operation, feed.outage);
  loader.expireAll();
  draw();
}

/** @param {Event} event */
function onInput(event) {
  const field = /** @type {HTMLInputElement} */ (event.target);
  if (field.name === "token" || field.closest("job-log")) return;
  if (field.form) {
    session.draft[field.name] = field.value;
    draw();
    return;
  }

  clearTimeout(typingTimer);
  const apply = () => {
    const isNew = field.value !== (currentAddress().choices[field.name] ?? "");
    if (!field.isConnected || !isNew) return;
    choose({ [field.name]: field.value, page: "", older: "" });
    draw();
  };
  typingTimer = setTimeout(apply, field.type === "search" ? TYPING_PAUSE_MS : 0);
}

/** @param {MouseEvent} event */
function onClick(event) {
  const button = /** @type {Element} */ (event.target).closest("button");
  if (!button || button.closest("job-log")) return;
  const { action, ask, dismiss, pager, page = "" } = button.dataset;
  // The second half of a double click would land on whatever the first one has brought up.
  if (event.detail > 1 && pager === undefined) return;

  if (dismiss !== undefined) clearOutcome();
  if (pager !== undefined) choose({ [pager]: page });
  if (ask !== undefined) asking = ask;
  if (action) act(action);
  else draw();
  if (ask) find("[data-focus]")?.focus();
}

/** @param {SubmitEvent} event */
function onSubmit(event) {
  event.preventDefault();
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (form.dataset.action === "sign-in") {
    session.signIn(String(new FormData(form).get("token")));
    navigate();
  } else if (form.dataset.action) {
    act(form.dataset.action);
  }
}

function signOut() {
  session.signOut();
  history.replaceState(null, "", "#/");
  navigate();
}

function onVisibilityChange() {
  if (document.hidden) {
    feed.pause();
    return;
  }
  draw();
  // Until the first update, what is shown is as old as the moment when the tab was hidden.
  main.classList.toggle("stale", feed.live !== null);
}

main.addEventListener("input", onInput);
main.addEventListener("change", (event) => {
  if (event.target instanceof HTMLSelectElement) onInput(event);
});
main.addEventListener("submit", onSubmit);
main.addEventListener("click", onClick);
find("#outcome").addEventListener("click", onClick);
find("#sign-out").addEventListener("click", signOut);
find("#theme").addEventListener("click", changeTheme);
document.addEventListener("keydown", onKey);
document.addEventListener("visibilitychange", onVisibilityChange);
window.addEventListener("hashchange", navigate);

restoreTheme();
navigate();
session.identify();
