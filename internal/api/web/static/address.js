// What is being looked at is in the URL's fragment, so that it can be shared, and Back works.

/**
 * @import {Child} from "./dom.js"
 * @import {End, Link} from "./types.js"
 */
import { el } from "./dom.js";
import { count, endName } from "./format.js";

export const address = () => new URLSearchParams(location.hash.slice(1));

/** @param {Record<string, string>} query */
export const href = (query) => `#${new URLSearchParams(query)}`;

/** @param {Record<string, string>} query */
export function go(query) {
  location.hash = href(query);
}

/** @param {End} end */
export const portKey = (end) => `${end.node}:${end.port}`;

/** @param {End} end */
export const endAnchor = (end) => el("a", { class: "name", href: href({ node: end.node }), title: end.name }, endName(end));

/** @param {Link} link */
export const linkAnchor = (link) =>
  el("a", { href: href({ link: portKey(link.a) }) }, el("bdi", {}, endName(link.a)), " – ", el("bdi", {}, endName(link.b)));

/**
 * amended is the address with some parts changed. An empty one is left out.
 * @param {Record<string, string>} changes
 */
export const amended = (changes) =>
  href(Object.fromEntries(Object.entries({ ...Object.fromEntries(address()), ...changes }).filter(([, value]) => value)));

/**
 * allowed is how many rows a long list may show.
 * @param {number} first
 */
export const allowed = (first) => Math.max(first, Math.floor(Number(address().get("show"))) || 0);

/**
 * more leads to a longer list.
 * @param {number} shown
 * @param {string} text
 */
export const more = (shown, text) => el("a", { "data-key": "more", href: amended({ show: String(4 * shown) }) }, text);

/**
 * list shows the first items, and leads to the rest.
 * @template T
 * @param {T[]} items
 * @param {number} first
 * @param {(item: T) => Child[]} show
 */
export function list(items, first, show) {
  const limit = allowed(first);
  const rows = items.slice(0, limit).map((item) => el("li", {}, ...show(item)));
  return el("ul", { class: "rows" }, ...rows, items.length > limit && el("li", {}, more(limit, `and ${count(items.length - limit)} more`)));
}
