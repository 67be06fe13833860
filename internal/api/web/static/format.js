/** @import {End} from "./types.js" */

/** byName puts L2 before L10. */
export const byName = new Intl.Collator("en", { numeric: true }).compare;

const numbers = new Intl.NumberFormat("en");

/** @param {number} n */
export const count = (n) => numbers.format(n);

/** @param {number} share */
export const percent = (share) => `${Math.round(100 * share)}%`;

/** @param {string} time */
export const clock = (time) => new Date(time).toLocaleTimeString("en-GB");

/** @param {string} time */
export const moment = (time) => new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "medium" });

/** @param {End} end */
export const endName = (end) => shorten(end.name) + (end.port ? `:${end.port}` : "");

/**
 * @param {number} n
 * @param {string} one
 */
export const some = (n, one, many = `${one}s`) => `${count(n)} ${n === 1 ? one : many}`;

/** @param {string} time */
export const day = (time) => new Date(time).toLocaleDateString("en-GB", { dateStyle: "full" });

/**
 * when leaves out today's date.
 * @param {string} time
 */
export const when = (time) => (new Date(time).toDateString() === new Date().toDateString() ? clock(time) : moment(time));

/** @param {(string | number | false | null | undefined)[]} parts */
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

/** @param {number} seconds */
export const duration = (seconds) => (seconds < 1 ? `${(1000 * seconds).toFixed(seconds < 0.01 ? 1 : 0)} ms` : `${seconds.toFixed(1)} s`);

/** @param {number} bytesPerSecond */
export const gigabits = (bytesPerSecond) => ((8 * bytesPerSecond) / 1e9).toFixed(1);

/**
 * shorten leaves out of a name, or of the names in a sentence, what a managed switch adds, as in "MF0;leaf-07:MQM8700/U1".
 * @param {string} name
 */
export const shorten = (name) => name.replace(/MF0;([^:;]+):[^/\s]*(\S*?)\/U1\b/g, "$1$2");

/** @param {string} name */
export function label(name) {
  const short = shorten(name);
  return short.length > 18 ? `${short.slice(0, 7)}…${short.slice(-10)}` : short;
}

/**
 * brief gives millions and more with an SI prefix.
 * @param {number} n
 */
export function brief(n) {
  const power = n < 1e6 ? 0 : Math.floor(Math.log10(n) / 3);
  return power ? `${(n / 1000 ** power).toFixed(2)} ${" kMGTPE"[power]}` : count(n);
}
