// Amounts and times in words.

/** @param {number} seconds */
export function duration(seconds) {
  const whole = Math.max(Math.floor(seconds), 0);
  const days = Math.floor(whole / 86400);
  const hours = Math.floor(whole / 3600) % 24;
  const minutes = Math.floor(whole / 60) % 60;
  if (days > 0) return hours > 0 ? `${days}d ${hours}h` : `${days}d`;
  if (hours > 0) return minutes > 0 ? `${hours}h ${minutes}m` : `${hours}h`;
  return minutes > 0 ? `${minutes}m` : `${whole}s`;
}

/** @param {number} mib */
export function size(mib) {
  if (mib === 0) return "0";
  if (mib < 1024) return `${Math.round(mib)}M`;
  if (mib >= 1024 * 1024) return `${Number((mib / 1024 / 1024).toFixed(1))}T`;
  return `${Number((mib / 1024).toFixed(mib < 10240 ? 1 : 0))}G`;
}

/**
 * With fewer decimals as it grows.
 * @param {number} amount
 */
export function figure(amount) {
  const decimals = amount < 10 ? 2 : 1;
  return amount.toLocaleString("en", { maximumFractionDigits: amount < 100 ? decimals : 0 });
}

/** @param {number} part from 0 to 1 */
export function percent(part) {
  return `${Math.round(100 * part)}%`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {string} name such as "out_of_memory" */
export function inWords(name) {
  return name.replaceAll("_", " ");
}

/** @param {string} text */
export function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

// Making a formatter takes far longer than using one.
const DAY = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short" });
const MINUTE = new Intl.DateTimeFormat("en-GB", { timeStyle: "short" });
const SECOND = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });

/** @param {string | number} time */
export function day(time) {
  return DAY.format(new Date(time));
}

/** @param {string | number} time */
export function timeOfDay(time) {
  return MINUTE.format(new Date(time));
}

/**
 * Empty for today.
 * @param {string | number} time
 */
function dayBefore(time) {
  return new Date(time).toDateString() === new Date().toDateString() ? "" : `${day(time)}, `;
}

/** @param {string | number} time */
export function clock(time) {
  return dayBefore(time) + timeOfDay(time);
}

/** @param {string | number} time */
export function clockWithSeconds(time) {
  return dayBefore(time) + SECOND.format(new Date(time));
}

/**
 * @param {string} start
 * @param {number} now
 */
export function fromNow(start, now) {
  const seconds = (Date.parse(start) - now) / 1000;
  if (seconds < 2) return "now";
  return `in ${duration(seconds < 60 ? seconds : Math.ceil(seconds / 60) * 60)}`;
}

/**
 * "for maintenance", or "for ana, account vision".
 * @param {import("./types.js").ReservationTerms} reservation
 */
function reservedFor({ maintenance, users, accounts }) {
  const whose = [...users, ...accounts.map((account) => `account ${account}`)];
  return `for ${maintenance ? "maintenance" : whose.join(", ")}`;
}

/**
 * @param {import("./types.js").ReservationTerms} reservation
 * @param {string} when "until 14:00"
 */
export function describeReservation(reservation, when) {
  const reason = reservation.reason ? `: ${reservation.reason}` : "";
  return `Reserved ${reservedFor(reservation)} ${when}${reason}`;
}
