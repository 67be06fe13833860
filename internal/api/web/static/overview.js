// The answer to "is it healthy?".

/** @import {Link, Status, View, World} from "./types.js" */
import { endAnchor, linkAnchor } from "./address.js";
import { cableButton, invitation } from "./demo.js";
import { el, facts, list, present } from "./dom.js";
import { clock, count, duration, moment } from "./format.js";
import { lookOf, modes } from "./looks.js";

/** @param {Link} link */
export function badge(link) {
  const { name } = lookOf("state", link);
  return el("span", { class: "badge", "data-look": name }, name);
}

/**
 * @param {World} world
 * @returns {View}
 */
export function overview(world) {
  const { status, fabric } = world;
  /** @param {Link} link */
  const gravity = (link) => modes.state.indexOf(lookOf("state", link));
  const troubled = fabric.cables.map((cable) => cable.link).filter((link) => lookOf("state", link).mark);
  troubled.sort((a, b) => gravity(a) - gravity(b));
  // As on the map and its legend, and unlike status.links, those inside a switch do not count.
  const links = fabric.cables.filter(({ link }) => link.state !== "down").length;
  const content = present([
    status.has_view && el("div", { class: "tiles" }, tile(status.switches, "switches"), tile(status.hosts, "hosts"), tile(links, "links")),
    invitation(world),
    el("h3", {}, "Alarms"),
    status.alarms.length === 0 && el("p", { class: "quiet" }, "None."),
    list(status.alarms, 50, (alarm) => [
      el(
        "div",
        { class: alarm.blocks ? "alarm blocks" : "alarm" },
        alarm.text,
        el("small", {}, `${alarm.code} · since ${moment(alarm.since)}`),
      ),
    ]),
    troubled.length > 0 && el("h3", {}, "Links to look at"),
    list(troubled, 50, (link) => [linkAnchor(link), badge(link), link.state === "down" && cableButton(world, link)]),
    el("h3", {}, "Routing"),
    routing(status),
    el("h3", {}, "Managers"),
    list(status.managers, 20, (manager) => [
      status.has_view ? endAnchor(manager) : el("span", {}, manager.name),
      el("span", { class: "quiet" }, `${manager.state}, priority ${manager.priority}${manager.is_self ? " (this one)" : ""}${manager.copy ? `, copy: ${manager.copy}` : ""}`),
    ]),
    status.reason && el("p", { class: "quiet" }, status.reason),
  ]);
  return { content };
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
      ["Lost paths", audit ? count(audit.lost_paths) : "Not audited yet", audit?.unread_switches ? `not known on ${count(audit.unread_switches)} switches` : ""],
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
