// Talking to the server. The token is kept for this tab alone, and is never in a cookie, so no
// other page can make the browser send it. Every address is relative, so that a proxy may serve the
// page under any path.

/** @typedef {Record<string, string | number | boolean>} Query */

const ANSWER_TIMEOUT_MS = 35_000;

/** The server's answer that it will not, or cannot, do what was asked. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {{error: string, fix?: ?string}} body
   */
  constructor(status, body) {
    super(body.fix ? `${body.error}; ${body.fix}` : body.error);
    this.status = status;
    this.reason = body.error;
  }
}

/**
 * Whether asking again may help.
 * @param {unknown} problem
 */
export function isPassing(problem) {
  return !(problem instanceof Refusal) || problem.status >= 429;
}

/** @param {unknown} problem */
export function isSignedOut(problem) {
  return problem instanceof Refusal && problem.status === 401;
}

/** @param {unknown} problem */
export function reasonFor(problem) {
  return problem instanceof Refusal ? problem.reason : "the server does not answer";
}

/** For a request that has had no answer yet. The server needs no controller to send its icon. */
export async function reasonForSilence() {
  const icon = await fetch("icon.svg", { signal: AbortSignal.timeout(1000) }).catch(() => null);
  return icon?.ok ? "the controller does not answer" : reasonFor(null);
}

/** @param {string} token */
export function keepToken(token) {
  sessionStorage.setItem("token", token.trim());
}

export function forgetToken() {
  sessionStorage.removeItem("token");
}

/** @returns {"none" | "malformed" | "given"} */
export function tokenState() {
  const token = sessionStorage.getItem("token");
  if (!token) return "none";
  return /^\w+$/.test(token) ? "given" : "malformed";
}

/** @param {string} job */
export function jobRoute(job) {
  return `jobs/${encodeURIComponent(job)}`;
}

/** @param {Query} query */
export function queryText(query) {
  const given = Object.entries(query).filter(([, value]) => value !== "");
  return new URLSearchParams(given.map(([key, value]) => [key, `${value}`])).toString();
}

/**
 * Returns once the headers have come. Throws a Refusal if they say that the request failed.
 * @param {string} route
 * @param {Query} query
 * @param {RequestInit} [options]
 */
export async function send(route, query, options = {}) {
  const response = await fetch(`api/v1/${route}?${queryText(query)}`, {
    ...options,
    headers: { Authorization: `Bearer ${sessionStorage.getItem("token")}` },
  });
  if (response.ok) return response;

  // A proxy's own errors are not JSON.
  const body = await response.json().catch(() => ({
    error: `the server does not answer (its proxy says ${response.status})`,
  }));
  throw new Refusal(response.status, body);
}

/**
 * @param {string} route
 * @param {Query} [query]
 * @param {string} [body] makes it a POST
 * @returns {Promise<any>}
 */
export async function ask(route, query = {}, body = undefined) {
  const method = body === undefined ? "GET" : "POST";
  const signal = AbortSignal.timeout(ANSWER_TIMEOUT_MS);
  const response = await send(route, query, { method, body, signal });
  return response.json();
}

/**
 * Saves the answer as a file. A plain link could not carry the token.
 * @param {string} route
 * @param {Query} query
 * @param {string} fileName
 */
export async function download(route, query, fileName) {
  const response = await send(route, query);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await response.blob());
  link.download = fileName;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
