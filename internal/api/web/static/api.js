// Requests. Every URL is relative, so that the page works under a proxy's prefix.

/** Refusal is an answer that says no, as opposed to no answer. */
export class Refusal extends Error {}

const patience = 30_000;

let pending = 0;
let silentTicks = 0;

/** tick counts its calls since the last answer, while one is awaited. Unlike a clock, it does not run while the page is busy. */
export function tick() {
  silentTicks = pending ? silentTicks + 1 : 0;
  return silentTicks;
}

/**
 * @param {string} path
 * @param {RequestInit} [init]
 */
export async function request(path, init) {
  // A page that was opened as user:password@host may not fetch a URL that inherits those.
  const url = new URL(path, location.origin + location.pathname);
  pending++;
  const response = await fetch(url, { signal: AbortSignal.timeout(patience), ...init }).finally(() => pending--);
  silentTicks = 0;
  if (response.ok) return response.status === 204 ? null : response.json();
  const body = await response.json().catch(() => null);
  if (typeof body?.error === "string") throw new Refusal(body.error);
  throw new Error(`HTTP status ${response.status}`);
}

/**
 * @param {string} route
 * @param {Record<string, string>} [query]
 */
export function get(route, query) {
  return request(`api/v1/${route}${query ? `?${new URLSearchParams(query)}` : ""}`);
}

/** @type {WeakMap<object, Map<string, Promise<unknown>>>} */
const answers = new WeakMap();

/**
 * getOnce is for large answers, which are asked for no more often than the map is.
 * @param {{fabric: object}} world
 * @param {string} route
 * @param {Record<string, string>} [query]
 * @returns {ReturnType<typeof get>}
 */
export function getOnce({ fabric }, route, query) {
  const [known, key] = [answers.get(fabric) ?? new Map(), JSON.stringify([route, query])];
  answers.set(fabric, known.set(key, known.get(key) ?? get(route, query)));
  return known.get(key);
}

/**
 * orNothing is for lists that a manager may not have, such as counters.
 * @template T
 * @param {Promise<T[]>} answer
 * @returns {Promise<T[]>}
 */
export function orNothing(answer) {
  return answer.catch((error) => {
    if (error instanceof Refusal) return [];
    throw error;
  });
}
