/** @import {Matches, Member, Partition, View, World} from "./types.js" */
import { href, list } from "./address.js";
import { getOnce } from "./api.js";
import { el, facts, quiet, table } from "./dom.js";
import { pickOut } from "./fabric.js";
import { byName, count, dotted, endName, shorten, some } from "./format.js";
import { vportOf } from "./vports.js";

/** @param {Member} member */
const endOf = ({ guid, node = "", name = guid, port = 0 }) => ({ node, name, port });

/**
 * @param {World} world
 * @param {URLSearchParams} query
 * @returns {Promise<View>}
 */
export async function partitionsView(world, query) {
  /** @type {Partition[]} */
  const partitions = await getOnce(world, "partitions");
  const chosen = partitions.find((partition) => partition.pkey === query.get("pkey"));
  if (chosen) return partitionView(world, chosen, query.get("q") ?? "");
  const rows = partitions.map(({ pkey, name, members }) => [
    el("a", { href: href({ view: "partitions", pkey }) }, el("code", {}, pkey)),
    el("span", { class: "name" }, name),
    count(members.length),
  ]);
  return { content: [table(["P_Key", "Name", "Members"], rows), quiet("Choose a P_Key to see its members on the map.")] };
}

/**
 * @param {World} world
 * @param {Partition} partition
 * @param {string} text
 * @returns {Promise<View>}
 */
async function partitionView(world, { pkey, name, source, ipoib, flags, members: all }, text) {
  const members = await filter(world, all, text);
  // Absent members come first, and switches last: those are in the default partition only as a matter of form.
  const rank = (/** @type {Member} */ { present, port }) => (present ? (port ? 1 : 2) : 0);
  members.sort(
    (a, b) => rank(a) - rank(b) || byName(shorten(a.name ?? a.guid), shorten(b.name ?? b.guid)) || (a.port ?? 0) - (b.port ?? 0),
  );
  const content = [
    el("h2", {}, name || pkey),
    facts([
      ["P_Key", el("code", {}, pkey)],
      ["Defined by", source],
      ["IPoIB", ipoib ? "yes" : "no", ipoib ? dotted(flags?.mtu && `MTU ${flags.mtu}`, flags?.gbps && `${flags.gbps} Gb/s`) : ""],
      ["SL", flags && String(flags.sl)],
    ]),
    el("h3", {}, `${text ? `${count(members.length)} of ` : ""}${some(all.length, "member")}`),
    list(members, 100, (member) => [
      member.node
        ? el(
            "a",
            { href: href({ node: member.node, port: String(member.port ?? 0) }), title: member.guid },
            vportOf(member.vport) + endName(endOf(member)),
          )
        : el("code", {}, member.guid),
      el(
        "span",
        { class: "quiet" },
        dotted(member.membership, member.isolated && "isolated", !member.present && "absent", member.unserved && "not served"),
      ),
    ]),
  ];
  const focus = pickOut(world.fabric, members.filter(({ port }) => port).map(endOf));
  for (const { node } of members) if (node) focus.nodes.add(node);
  return { content, focus };
}

/**
 * filter leaves to the manager what is no part of a name or GUID, such as a LID or a host list.
 * @param {World} world
 * @param {Member[]} members
 * @param {string} text
 */
async function filter(world, members, text) {
  const part = text.toLowerCase();
  const found = members.filter(
    ({ guid, name }) => name?.toLowerCase().includes(part) || ((!name || part.length > 3) && guid.includes(part)),
  );
  if (found.length || !text) return found;
  /** @type {[{guid: string}[], Matches]} */
  const [nodes, { best }] = await Promise.all([getOnce(world, "nodes", { q: text }), getOnce(world, "search", { q: text })]);
  const ports = best.filter(({ port }) => port);
  const whole = new Set(ports.length ? [] : nodes.map(({ guid }) => guid));
  return members.filter(
    ({ guid, node = "", port }) =>
      whole.has(node) || ports.some((end) => (end.vport ? end.vport.guid === guid : end.node === node && end.port === port)),
  );
}
