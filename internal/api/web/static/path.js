// The answer to "why can't A reach B?".

/** @import {Path, View, World} from "./types.js" */
import { endAnchor, linkAnchor, list, portKey } from "./address.js";
import { get } from "./api.js";
import { cableButton, pulled } from "./demo.js";
import { el, facts, present, quiet } from "./dom.js";
import { endName, shorten, some } from "./format.js";
import { badge, lookOf } from "./looks.js";
import { vportOf } from "./vports.js";

/**
 * @param {World} world
 * @param {URLSearchParams} query
 * @returns {Promise<View>}
 */
export async function pathView(world, query) {
  const [from, to, pkey] = [query.get("from"), query.get("to"), query.get("pkey")];
  if (!from || !to) return { content: [quiet("Name two hosts or ports, or click them on the map.")] };
  /** @type {Path} */
  const path = await get("path", { from, to, ...(pkey && { pkey }) });
  const { terms, hops, dropped_at: stop } = path;
  const content = present([
    path.reachable
      ? el(
          "p",
          { class: "verdict" },
          `Reachable in ${some(hops.length, "hop")}, LID ${path.slid} to LID ${path.dlid}`,
          el("small", {}, `${vportOf(path.from_vport)}${endName(path.from)} to ${vportOf(path.to_vport)}${endName(path.to)}`),
        )
      : el("p", { class: "alarm blocks" }, el("b", {}, "No path: "), shorten(path.reason ?? "")),
    hops.length > 0 && el("h3", {}, stop ? "As far as a packet gets" : "Hops"),
    list(hops, 64, (hop) => [
      el("div", {}, linkAnchor(hop), hop.group && el("small", {}, `or by adaptive routing, port ${hop.group.join(", ")}`)),
      lookOf("state", hop).mark ? badge(hop) : el("span", { class: "quiet" }, hop.speed),
      cableButton(world, hop),
    ]),
    stop && el("p", { class: "stop" }, hops.length ? "Dropped at " : "It does not leave ", endAnchor(stop)),
    pulled(world),
    terms && el("h3", {}, "Terms"),
    terms &&
      facts([
        ["P_Key", terms.pkey, terms.pkey_rule],
        ["SL", String(terms.sl), terms.sl_rule],
        ["MTU", String(terms.mtu), shorten(terms.mtu_rule)],
        ["Rate", `${terms.gbps} Gb/s`, shorten(terms.rate_rule)],
      ]),
  ]);
  const cables = hops.flatMap((hop) => world.fabric.byPort.get(portKey(hop.a)) ?? []);
  const nodes = new Set([path.from.node, path.to.node, ...hops.flatMap((hop) => [hop.a.node, hop.b.node])]);
  const others = hops.flatMap(({ a, group = [] }) => group.flatMap((port) => world.fabric.byPort.get(portKey({ ...a, port })) ?? []));
  return { content, focus: { cables, nodes, named: [...nodes], isPath: true, others, stop } };
}
