// What is being looked at is in the URL's fragment, so that it can be shared, and Back works.

/** @import {End, Link} from "./types.js" */
import { el } from "./dom.js";
import { endName } from "./format.js";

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
export const endAnchor = (end) => el("a", { href: href({ node: end.node }) }, endName(end));

/** @param {Link} link */
export const linkAnchor = (link) =>
  el("a", { href: href({ link: portKey(link.a) }) }, el("bdi", {}, endName(link.a)), " – ", el("bdi", {}, endName(link.b)));
