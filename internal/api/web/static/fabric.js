// The fabric as the map sees it: boxes, the hosts folded into each, and the cables between boxes.

/** @import {End, FabricNode, Link, Missing} from "./types.js" */
import { portKey } from "./address.js";
import { label } from "./format.js";

/**
 * A Box is a switch, or an adapter that is cabled to no switch. One that is gone has no node.
 * @typedef {{guid: string, name: string, label: string, node?: FabricNode, hosts: Cable[], peers: Set<Box>}} Box
 * A Cable leads from a box to another, or else to the host in one of its slots. One that went with a switch is no fault of its own.
 * @typedef {{link: Link, from: Box, to?: Box, host?: End, slot: number, wentWithSwitch: boolean}} Cable
 */

export class Fabric {
  /** @type {Map<string, Box>} */
  boxes = new Map();
  /** @type {Cable[]} */
  cables = [];
  /** @type {Map<string, Cable>} by the portKey of either end */
  byPort = new Map();
  /** @type {Map<string, Cable[]>} */
  byNode = new Map();

  /**
   * @param {FabricNode[]} nodes
   * @param {Link[]} links
   * @param {Missing[]} missing
   */
  constructor(nodes, links, missing) {
    /** @type {Map<string, FabricNode>} */
    this.nodes = new Map(nodes.map((node) => [node.guid, node]));
    /** @type {Map<string, Missing>} */
    this.missing = new Map(missing.filter(({ guid }) => !this.nodes.has(guid)).map((node) => [node.guid, node]));
    for (const node of [...nodes, ...missing]) {
      if (node.type === "switch") this.#box(node.guid, node.name);
    }
    /** @param {End} end */
    const isOutside = ({ node }) => (this.nodes.get(node) ?? this.missing.get(node))?.type !== "aggregation";
    const outside = links.filter(({ a, b }) => isOutside(a) && isOutside(b));
    for (const { a } of outside) this.#box(a.node, a.name);
    for (const link of outside) this.#plug(link);
    for (const box of this.boxes.values()) {
      box.hosts.sort((x, y) => x.link.a.port - y.link.a.port);
      for (const [slot, cable] of box.hosts.entries()) cable.slot = slot;
    }
  }

  /**
   * @param {string} guid
   * @param {string} name
   */
  #box(guid, name) {
    const box = this.boxes.get(guid) ?? { guid, name, label: label(name), node: this.nodes.get(guid), hosts: [], peers: new Set() };
    this.boxes.set(guid, box);
    return box;
  }

  /** @param {Link} link */
  #plug(link) {
    const from = this.#box(link.a.node, link.a.name);
    const to = this.boxes.get(link.b.node);
    /** @type {Cable} */
    const cable = { link, from, to, host: to ? undefined : link.b, slot: 0, wentWithSwitch: !from.node || (!!to && !to.node) };
    if (!to) from.hosts.push(cable);
    else if (to !== from) {
      from.peers.add(to);
      to.peers.add(from);
    }
    this.cables.push(cable);
    for (const end of [link.a, link.b]) {
      this.byPort.set(portKey(end), cable);
      append(this.byNode, end.node, cable);
    }
  }
}

/**
 * @template K, V
 * @param {Map<K, V[]>} groups
 * @param {K} key
 * @param {V} value
 */
export function append(groups, key, value) {
  const group = groups.get(key);
  if (group) group.push(value);
  else groups.set(key, [value]);
}

/**
 * distances counts the hops from the nearest of some boxes to each that can be reached, nearest first.
 * @param {Box[]} sources
 */
export function distances(sources) {
  const hops = new Map(sources.map((box) => [box, 0]));
  for (const [box, n] of hops) {
    for (const peer of box.peers) {
      if (!hops.has(peer)) hops.set(peer, n + 1);
    }
  }
  return hops;
}

/**
 * uniqueName is a node's name, or its GUID if that name could mean another.
 * @param {Fabric} fabric
 * @param {string} guid
 */
export function uniqueName({ nodes }, guid) {
  const name = nodes.get(guid)?.name ?? guid;
  // A host chooses its description, which may read as a LID, a GUID or a port.
  if (/^(\d+|0x[\da-f]+|([shr]-)?[\da-f:-]{13,}|lid:.*|.*:\d+)$/i.test(name) || name !== name.trim()) return guid;
  /** @param {string} text */
  const fits = (text) => [text, text.split(" ")[0]].some((part) => part?.toLowerCase() === name.toLowerCase());
  return [...nodes.values()].some((other) => other.guid !== guid && (fits(other.name) || fits(other.description))) ? guid : name;
}

/**
 * uniquePort names the port too, where its adapter has several.
 * @param {Fabric} fabric
 * @param {End} end
 */
export function uniquePort(fabric, { node, port }) {
  const isOneOfSeveral = port > 0 && (fabric.nodes.get(node)?.port_count ?? 0) > 1;
  return uniqueName(fabric, node) + (isOneOfSeveral ? `:${port}` : "");
}

/**
 * pickOut is the focus on some ports and their cables. Port 0 stands for a whole node.
 * @param {Fabric} fabric
 * @param {End[]} ends
 * @returns {import("./paint.js").Focus}
 */
export function pickOut(fabric, ends) {
  const cables = new Set(ends.flatMap((end) => (end.port ? fabric.byPort.get(portKey(end)) : fabric.byNode.get(end.node)) ?? []));
  const nodes = new Set(ends.map((end) => end.node));
  return { cables: [...cables], nodes, named: nodes.size <= 2 ? [...nodes] : [] };
}
