// The answer to "why can't A reach B?".

/** @import {Path, View, World} from "./types.js" */
import { linkAnchor, portKey } from "./address.js";
import { get } from "./api.js";
import { cableButton, pulled } from "./demo.js";
import { el, facts, list, present } from "./dom.js";
import { lookOf } from "./looks.js";
import { badge } from "./overview.js";

/**
 * @param {World} world
 * @param {URLSearchParams} query
 * @returns {Promise<View>}
 */
export async function pathView(world, query) {
  const [from, to, pkey] = [query.get("from"), query.get("to"), query.get("pkey")];
  if (!from || !to)
    return { content: [el("p", { class: "quiet" }, "Name two hosts by description, GUID or LID, or click them on the map.")] };
  /** @type {Path} */
  const path = await get("path", { from, to, ...(pkey && { pkey }) });
  const { terms, hops } = path;
  const content = present([
    path.reachable
      ? el(
          "p",
          { class: "verdict" },
          `Reachable in ${hops.length} ${hops.length === 1 ? "hop" : "hops"}, LID ${path.slid} to LID ${path.dlid}`,
        )
      : el("p", { class: "alarm blocks" }, el("b", {}, "No path: "), path.reason),
    hops.length > 0 && el("h3", {}, path.reachable ? "Hops" : "As far as a packet gets"),
    list(hops, 64, (hop) => [
      linkAnchor(hop),
      lookOf("state", hop).mark ? badge(hop) : el("span", { class: "quiet" }, hop.speed),
      cableButton(world, hop),
    ]),
    pulled(world),
    terms && el("h3", {}, "Terms"),
    terms &&
      facts([
        ["P_Key", terms.pkey, terms.pkey_rule],
        ["SL", String(terms.sl), terms.sl_rule],
        ["MTU", String(terms.mtu), terms.mtu_rule],
        ["Rate", `${terms.gbps} Gb/s`, terms.rate_rule],
      ]),
  ]);
  const cables = hops.flatMap((hop) => world.fabric.byPort.get(portKey(hop.a)) ?? []);
  const nodes = new Set([path.from.node, path.to.node, ...hops.flatMap((hop) => [hop.a.node, hop.b.node])]);
  return { content, focus: { cables, nodes, named: [...nodes], isPath: true } };
}
