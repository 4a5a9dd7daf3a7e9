// Talking to the server. The token is kept for this tab alone, and is never in a cookie, so no
// other page can make the browser send it.

/**
 * @typedef {{rule: string, severity: string, line: ?number, message: string, fix: ?string}} Finding
 * @typedef {{node: string, cpus: number, memory_mib: number, gpus: number[]}} Share
 * @typedef {{id: number, array_tasks: ?string, name: string, user: string, queue: string,
 *   account: ?string, state: string, reason: ?string, status: string, gpus: number, cpus: number,
 *   nodes: ?number, gpu_model: ?string, walltime_s: ?number, elapsed_s: number, submitted: string,
 *   started: ?string, ended: ?string, estimated_start: ?string, place: ?number, idle: ?string,
 *   gpu_busy_percent: ?number, command: ?string, stdout: ?string, stderr: ?string,
 *   allocation: Share[], findings: Finding[], array_jobs?: Job[],
 *   efficiency: ?{cpus_busy: number, gpus: {busy_percent: number}[]}}} Job
 * @typedef {{total: number, tasks: number, now: string, jobs: Job[]}} Page
 * @typedef {{index: number, model: string, state: string, job: ?string, jobs: string[],
 *   user: ?string, busy_percent: ?number, memory_mib: number, memory_used_mib: ?number,
 *   idle: boolean, fault: ?string}} Gpu
 * @typedef {{name: string, state: string, role: string, drain_reason: ?string, cpus: number,
 *   cpus_used: number, queues: string[], gpus: Gpu[]}} Host
 * @typedef {{user: string, operator: boolean, site: string}} Me
 */

export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {{error: string, fix: ?string}} body
   */
  constructor(status, body) {
    super(body.fix ? `${body.error}; ${body.fix}` : body.error);
    this.status = status;
  }
}

/** @param {string} token */
export function signIn(token) {
  sessionStorage.setItem("token", token.trim());
}

/** @returns {"none" | "malformed" | "given"} */
export function tokenState() {
  const token = sessionStorage.getItem("token");
  if (!token) return "none";
  return /^\w+$/.test(token) ? "given" : "malformed";
}

/**
 * @param {string} route
 * @param {Record<string, string | number>} [query]
 * @param {string} [body] makes it a POST
 * @returns {Promise<any>}
 */
export async function ask(route, query = {}, body = undefined) {
  const search = new URLSearchParams(Object.entries(query).map(([key, value]) => [key, `${value}`]));
  const response = await fetch(`api/v1/${route}?${search}`, {
    method: body === undefined ? "GET" : "POST",
    headers: { Authorization: `Bearer ${sessionStorage.getItem("token")}` },
    body,
    signal: AbortSignal.timeout(30_000),
  });
  const answer = await response.json();
  if (!response.ok) throw new Refusal(response.status, answer);
  return answer;
}
