// The answer to "what happened last night?".

/** @import {FabricEvent, Link, View, World} from "./types.js" */
import { allowed, linkAnchor, list, more } from "./address.js";
import { getOnce, orNothing } from "./api.js";
import { el, present, quiet } from "./dom.js";
import { eventRow } from "./events.js";
import { append, pickOut } from "./fabric.js";
import { day, dotted, some, when } from "./format.js";

/** The most that the API gives at once. */
const maxEvents = 10_000;

/**
 * @param {World} world
 * @param {URLSearchParams} query
 * @returns {Promise<View>}
 */
export async function historyView(world, query) {
  const [node, since, limit] = [query.get("of"), query.get("since"), Math.min(allowed(200), maxEvents)];
  const scope = { ...(node && { node }), ...(since && { since }) };
  /** @type {[FabricEvent[], Link[]]} */
  const [events, links] = await Promise.all([
    getOnce(world, "events", { ...scope, limit: String(limit), warnings: String(query.has("warnings")) }),
    since ? orNothing(getOnce(world, "links", scope)) : [],
  ]);
  /** @type {Map<string, FabricEvent[]>} */
  const days = new Map();
  for (const event of [...events].reverse()) append(days, new Date(event.time).toDateString(), event);
  const content = present([
    links.length > 0 && el("h3", {}, "Links with losses or errors, worst first"),
    list(links, 5, recordRow),
    events.length === 0 && quiet("No such event is kept."),
    ...[...days.values()].flatMap((ofDay) => [
      el("h3", {}, day(ofDay[0]?.time ?? "")),
      el("ol", { class: "events" }, ...ofDay.map(eventRow)),
    ]),
    events.length === limit && quiet(limit < maxEvents ? more(limit, "Older events") : "For older events, narrow the question."),
  ]);
  const ends = links.flatMap(({ a, b }) => [a, b]);
  return { content, focus: ends.length ? pickOut(world.fabric, ends) : undefined };
}

/** @param {Link} link */
function recordRow(link) {
  const { losses = 0, errors = 0, last } = link.record ?? {};
  const record = dotted(losses && some(losses, "loss", "losses"), errors && some(errors, "error"), last && `last at ${when(last)}`);
  return [el("div", {}, linkAnchor(link), el("small", {}, record))];
}
