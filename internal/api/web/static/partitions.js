/** @import {Partition, View} from "./types.js" */
import { href } from "./address.js";
import { get } from "./api.js";
import { el, facts, list, table } from "./dom.js";
import { count } from "./format.js";

/**
 * @param {string | null} pkey the partition to pick out on the map
 * @returns {Promise<View>}
 */
export async function partitionsView(pkey) {
  /** @type {Partition[]} */
  const partitions = await get("partitions");
  const all = table(
    ["P_Key", "Name", "Members"],
    partitions.map((p) => [
      el("a", { href: href({ view: "partitions", pkey: p.pkey }) }, el("code", {}, p.pkey)),
      p.name,
      count(p.members.length),
    ]),
  );
  const chosen = partitions.find((partition) => partition.pkey === pkey);
  if (!chosen) return { content: [all, el("p", { class: "quiet" }, "Choose a P_Key to see its members on the map.")] };
  const content = [
    el("h2", {}, chosen.name || chosen.pkey),
    facts([
      ["P_Key", el("code", {}, chosen.pkey)],
      ["Defined by", chosen.source],
      ["IPoIB", chosen.ipoib ? "yes" : "no"],
    ]),
    el("h3", {}, "Members"),
    list(chosen.members, 200, (member) => [
      member.node ? el("a", { href: href({ node: member.node }) }, member.name || member.guid) : el("code", {}, member.guid),
      el(
        "span",
        { class: "quiet" },
        [member.membership, member.isolated && "isolated", !member.present && "absent"].filter(Boolean).join(", "),
      ),
    ]),
  ];
  const nodes = new Set(chosen.members.flatMap((member) => member.node ?? []));
  return { content: [all, ...content], focus: { cables: [], nodes, named: [] } };
}
