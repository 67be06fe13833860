// The answer to "is it healthy?".

/** @import {Link, Status, View, World} from "./types.js" */
import { endAnchor, linkAnchor, list } from "./address.js";
import { invitation } from "./demo.js";
import { el, facts, present, quiet } from "./dom.js";
import { clock, count, dotted, duration, endName, moment, shorten, when } from "./format.js";
import { badge, lookOf, modes } from "./looks.js";
import { lossLists } from "./losses.js";

/**
 * @param {World} world
 * @returns {View}
 */
export function overview(world) {
  const { status, fabric } = world;
  /** @param {Link} link */
  const gravity = (link) => modes.state.indexOf(lookOf("state", link));
  // As on the map and its legend, and unlike status.links, those inside a switch do not count.
  const links = fabric.cables.map((cable) => cable.link).filter((link) => link.state !== "down");
  const troubled = links.filter((link) => lookOf("state", link).mark).sort((a, b) => gravity(a) - gravity(b));
  const tiles = [tile(status.switches, "switches"), tile(status.hosts, "host ports"), tile(links.length, "links")];
  if (status.vports?.ports_on) tiles.push(tile(status.vports.active, "vports"));
  const content = present([
    status.has_view && el("div", { class: "tiles" }, ...tiles),
    el("h3", {}, "Alarms"),
    status.alarms.length === 0 && quiet(noAlarms(status)),
    list(status.alarms, 10, ({ blocks, text, code, since }) => [
      el("div", { class: blocks ? "alarm blocks" : "alarm" }, shorten(text), el("small", {}, `${code} · since ${when(since)}`)),
    ]),
    invitation(world),
    ...lossLists(world),
    troubled.length > 0 && el("h3", {}, "Links to look at"),
    list(troubled, 20, (link) => [linkAnchor(link), badge(link)]),
    el("h3", {}, "Routing"),
    routing(status),
    el("h3", {}, "Managers"),
    list(status.managers, 20, (manager) => [
      el(
        "div",
        {},
        status.has_view ? endAnchor(manager) : endName(manager),
        el("small", {}, dotted(`priority ${manager.priority}`, manager.is_self && "this one", manager.copy && `copy: ${manager.copy}`)),
      ),
      el("span", { class: "quiet" }, manager.state),
    ]),
    status.reason && quiet(status.reason),
  ]);
  return { content };
}

/** @param {Status} status */
function noAlarms({ state, has_view: hasView, audit, stalled_since: stalled }) {
  if (stalled) return `Not known since ${when(stalled)}.`;
  if (!hasView) return "Not known: this manager does not see the fabric.";
  if (state === "master") return "None.";
  return `None that shows from here${audit ? "" : " so far"}. The master may have its own.`;
}

/**
 * @param {number} n
 * @param {string} what
 */
const tile = (n, what) => el("div", {}, el("b", {}, count(n)), what);

/** @param {Status} status */
function routing({ state, engine, audit, last_sweep: sweep, started }) {
  if (state !== "master") {
    return facts([
      [
        "Lost paths",
        audit ? count(audit.lost_paths) : "Not audited yet",
        audit?.unread_switches ? `not known on ${count(audit.unread_switches)} switches` : "",
      ],
      ["Credit loop", audit?.credit_loop === "unsure" ? "Unless VLs keep the routes apart" : audit?.credit_loop],
      ["Bandwidth", audit?.bandwidth.toFixed(2), audit?.adaptive_switches ? `adaptive on ${count(audit.adaptive_switches)} switches` : ""],
      ["Started", moment(started)],
    ]);
  }
  return facts([
    ["Engine", engine],
    [
      "Last sweep",
      sweep && `${clock(sweep.ended)}, in ${duration(sweep.seconds)}`,
      `routes ${sweep?.routes}, ${count(sweep?.sets ?? 0)} writes`,
    ],
    ["Repaired in", sweep?.mend_seconds ? duration(sweep.mend_seconds) : ""],
    ["Started", moment(started)],
  ]);
}
