// Who is signed in to this tab.
import {
  ask,
  forgetToken,
  isSignedOut,
  keepToken,
  reasonFor,
  reasonForSilence,
  tokenState,
} from "./api.js";
import { h } from "./dom.js";

const RETRY_PAUSE_MS = 1000;
const LONGEST_SILENCE_MS = 3500;

export class Session {
  /** @type {?import("./types.js").Me} */
  me = null;
  /** @type {Record<string, string>} What has been typed. It is for one user's eyes alone. */
  draft = {};
  /** Why nobody is signed in, if there is more to say than that. */
  remark = "";
  /** Why it is not known yet whose the token is. */
  outage = "";

  #draftOwner = "";
  #turn = 0;
  #onChange;

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange;
  }

  get needsToken() {
    return tokenState() !== "given";
  }

  /** @param {string} token */
  signIn(token) {
    this.end("");
    keepToken(token);
    if (tokenState() === "malformed") this.end("That is not a token.");
    this.identify();
  }

  /** Finds out whose the tab's token is, and goes on trying until the server says. */
  async identify() {
    const turn = ++this.#turn;
    while (!this.me && !this.needsToken) {
      const slow = setTimeout(() => this.#noteSilence(turn), LONGEST_SILENCE_MS);
      const [answer] = await Promise.allSettled([ask("me")]);
      clearTimeout(slow);
      if (turn !== this.#turn) return;

      if (answer.status === "fulfilled") this.#begin(answer.value);
      else if (isSignedOut(answer.reason)) this.end("That token is unknown, expired or revoked.");
      else this.outage = reasonFor(answer.reason);
      this.#onChange();
      if (this.outage) await new Promise((resume) => setTimeout(resume, RETRY_PAUSE_MS));
    }
  }

  /** @param {number} turn */
  async #noteSilence(turn) {
    const reason = await reasonForSilence();
    if (turn !== this.#turn || this.me) return;
    this.outage = reason;
    this.#onChange();
  }

  /** @param {import("./types.js").Me} me */
  #begin(me) {
    // Someone whose token has merely expired gets their own draft back.
    if (me.user !== this.#draftOwner) this.draft = {};
    this.#draftOwner = me.user;
    this.me = me;
    this.outage = "";
  }

  /** @param {string} remark */
  end(remark) {
    this.#turn += 1;
    forgetToken();
    this.me = null;
    this.outage = "";
    this.remark = remark;
  }

  /** The tab forgets the token at once, whether or not the controller can be told to revoke it. */
  async signOut() {
    const revoking = ask("sign-out", {}, "");
    this.draft = {};
    this.end("You have signed out.");
    try {
      await revoking;
      this.remark = "You have signed out, and your token has been revoked.";
    } catch (problem) {
      if (isSignedOut(problem)) return;
      this.remark =
        "This tab has forgotten your token, but it could not be revoked. " +
        "Do that with berth token --revoke.";
    }
    this.#onChange();
  }
}

/** @param {string} remark */
export function signInPage(remark) {
  const field = h("input.grow", {
    name: "token",
    type: "password",
    "aria-label": "Token",
    placeholder: "berth_…",
    autocomplete: "off",
    required: true,
  });
  return h(
    "section.card.prose",
    { "data-key": "sign-in" },
    h("h1", {}, "Sign in"),
    h("p", { role: "status" }, remark),
    h("p", {}, "On the cluster, run ", h("code", {}, "berth token"), " and paste what it prints."),
    h("form.bar", { "data-action": "sign-in" }, field, h("button.main", {}, "Sign in")),
  );
}
