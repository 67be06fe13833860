// The answer to "what changed?".

/** @import {FabricEvent} from "./types.js" */
import { href, portKey } from "./address.js";
import { get } from "./api.js";
import { byId, el, patch } from "./dom.js";
import { clock, dotted, moment, shorten } from "./format.js";

const maxShown = 50;

/** EventLog polls. A stream for each tab would use up the six connections that a browser gives a site over HTTP/1.1. */
export class EventLog {
  /** @type {FabricEvent[]} */
  #latest = [];
  #run = "";

  /**
   * follow returns the events since its last call, or undefined if it has lost track of them.
   * @param {string} run tells one manager from the next, whose events may have other IDs
   */
  async follow(run) {
    const limit = String(maxShown);
    const after = String(this.#latest.at(-1)?.id ?? 0);
    /** @type {FabricEvent[] | undefined} */
    const news = run === this.#run ? await get("events", { after, limit }) : undefined;
    if (news?.length === 0) return news;
    this.#latest = news && news.length < maxShown ? [...this.#latest, ...news].slice(-maxShown) : await get("events", { limit });
    this.#run = run;
    patch(byId("events", HTMLElement), this.#latest.map(eventRow).reverse());
    return news;
  }
}

/** @param {FabricEvent} event */
export function eventRow({ time, text, warning, kind, ends, manager }) {
  const end = ends?.[0];
  const target = end && href(end.port ? { link: portKey(end) } : { node: end.node });
  return el(
    "li",
    { class: warning ? "warning" : "", "data-kind": kind },
    el("time", { datetime: time, title: dotted(moment(time), manager && `recorded by ${manager}`) }, clock(time)),
    target ? el("a", { href: target }, shorten(text)) : el("span", {}, shorten(text)),
  );
}
