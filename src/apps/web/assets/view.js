// What a view is, and where each is found: #/NAME/SUBJECT?CHOICES.

/** @import {Child} from "./dom.js" */
/** @import {Live, Topics} from "./feed.js" */
/** @import {Loader} from "./loader.js" */
/** @import {Operation} from "./operation.js" */
/** @import {Me} from "./types.js" */

/**
 * @typedef {object} Address
 * @property {string} name
 * @property {string} subject the job or the node
 * @property {Record<string, string>} choices filters and pages, so that a link keeps them
 */

/**
 * @typedef {object} Surroundings
 * @property {Me} me
 * @property {Record<string, string>} draft what has been typed into forms, which no link may keep
 * @property {string} asking the action that is waiting to be confirmed, if any
 */

/** @typedef {Address & Surroundings} Place */
/** @typedef {Place & {live: Live, loader: Loader}} Context */

/**
 * @typedef {object} View
 * @property {string} title
 * @property {(place: Place) => Topics} [topics]
 * @property {(context: Context) => Child[]} render is called again whenever anything has changed
 * @property {(action: string, place: Place) => Operation} [operation] what a button does
 */

/** @returns {Address} */
export function currentAddress() {
  const [path, search = ""] = location.hash.slice("#/".length).split("?");
  const [name = "", subject = ""] = path.split("/");
  return {
    name,
    // Unlike decodeURIComponent, this leaves a stray % as it is.
    subject: new URLSearchParams(`subject=${subject}`).get("subject") ?? "",
    choices: Object.fromEntries(new URLSearchParams(search)),
  };
}

/**
 * @param {string} name
 * @param {string} [subject]
 * @param {Record<string, string>} [choices]
 */
export function linkTo(name, subject = "", choices = {}) {
  const search = new URLSearchParams(Object.entries(choices).filter(([, value]) => value));
  const path = subject ? `${name}/${encodeURIComponent(subject)}` : name;
  return search.size > 0 ? `#/${path}?${search}` : `#/${path}`;
}

/**
 * Changes the address, but adds no step to the browser's history.
 * @param {Record<string, string>} changes
 */
export function choose(changes) {
  const { name, subject, choices } = currentAddress();
  history.replaceState(null, "", linkTo(name, subject, { ...choices, ...changes }));
}

/**
 * The number of a list's page, from 0.
 * @param {Record<string, string>} choices
 * @param {string} [name]
 */
export function pageNumber(choices, name = "page") {
  return /^\d{1,6}$/.test(choices[name] ?? "") ? Number(choices[name]) : 0;
}
