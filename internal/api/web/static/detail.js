// One node, or one link.

/** @import {Counters, FabricNode, Port, View, World} from "./types.js" */
import { endAnchor, href, linkAnchor, portKey } from "./address.js";
import { get, orNothing, Refusal } from "./api.js";
import { cableButton } from "./demo.js";
import { el, facts, list, present, table } from "./dom.js";
import { uniqueName } from "./fabric.js";
import { brief, count, endName, gigabits, moment, percent } from "./format.js";
import { badge } from "./overview.js";

/**
 * @param {World} world
 * @param {string} name
 * @returns {Promise<View>}
 */
export async function nodeView(world, name) {
  const { fabric } = world;
  if (!fabric.nodes.has(name) && fabric.byNode.has(name)) return goneView(world, name);
  /** @type {[FabricNode, Counters[]]} */
  const [node, counters] = await Promise.all([get(`nodes/${encodeURIComponent(name)}`), orNothing(get("counters", { node: name }))]);
  const cables = fabric.byNode.get(node.guid) ?? [];
  const ports = (node.ports ?? []).filter((port) => port.number > 0);
  const keys = new Set(node.ports?.flatMap((port) => port.pkeys ?? []));
  const isSwitch = node.type === "switch";
  const content = present([
    el("h2", {}, node.name),
    facts([
      ["Type", node.drained ? `${node.type}, drained` : node.type],
      ["Description", node.description !== node.name && node.description],
      ["GUID", el("code", {}, node.guid)],
      ["LID", node.lid ? String(node.lid) : "none"],
      ["P_Keys", [...keys].join(" ")],
    ]),
    !isSwitch &&
      el("p", {}, el("a", { class: "button", href: href({ view: "path", from: uniqueName(fabric, node.guid) }) }, "Path from here")),
    el("h3", {}, `Ports: ${node.links_up} of ${node.port_count} up`),
    table(
      ["Port", "Peer", "Link", ...(counters.length ? ["Gb/s out", "in", "Errors"] : [])],
      ports.map((port) => portRow(world, node, port, counters)),
    ),
    !isSwitch && counters.length > 0 && totals(counters),
  ]);
  const nodes = new Set([node.guid, ...cables.flatMap(({ link }) => [link.a.node, link.b.node])]);
  return { content, focus: { cables, nodes, named: [node.guid] } };
}

/**
 * @param {World} world
 * @param {FabricNode} node
 * @param {Port} port
 * @param {Counters[]} counters
 */
function portRow({ fabric }, node, port, counters) {
  const key = portKey({ node: node.guid, name: node.name, port: port.number });
  const link = fabric.byPort.get(key)?.link;
  const peer = port.peer ?? (link && (portKey(link.a) === key ? link.b : link.a));
  const state = link ? badge(link) : undefined;
  const text = state && state.textContent !== "active" ? state : (port.speed ?? port.state);
  const read = counters.find((candidate) => candidate.port === port.number);
  return [
    String(port.number),
    peer && endAnchor(peer),
    link ? el("a", { href: href({ link: key }) }, text) : el("span", { class: "quiet" }, text),
    ...(read ? [gigabits(read.send_rate), gigabits(read.receive_rate), count(read.errors)] : counters.length ? ["", "", ""] : []),
  ];
}

/**
 * totals has a column for each port, and a row for each counter that is not zero.
 * @param {Counters[]} ports
 */
function totals(ports) {
  const names = [...new Set(ports.flatMap((port) => Object.keys(port.totals)))].filter((name) => ports.some((port) => port.totals[name]));
  const rows = names.map((name) => [name, ...ports.map((port) => brief(port.totals[name] ?? 0))]);
  return el("div", { class: "totals" }, el("h3", {}, "Counters that are not zero"), table(["", ...ports.map(endName)], rows));
}

/**
 * @param {World} world
 * @param {string} guid
 * @returns {View}
 */
function goneView(world, guid) {
  const cables = world.fabric.byNode.get(guid) ?? [];
  const end = cables.flatMap(({ link }) => [link.a, link.b]).find((candidate) => candidate.node === guid);
  const content = [
    el("h2", {}, end?.name),
    el("p", { class: "alarm blocks" }, "This node is gone: none of its links is up."),
    list(cables, 256, ({ link }) => [linkAnchor(link), cableButton(world, link)]),
  ];
  return { content, focus: { cables, nodes: new Set([guid]), named: [guid] } };
}

/**
 * @param {World} world
 * @param {string} port the portKey of either end
 * @returns {Promise<View>}
 */
export async function linkView(world, port) {
  const cable = world.fabric.byPort.get(port);
  if (!cable) throw new Refusal(`No cable is known at ${port}.`);
  const { link } = cable;
  const ends = [link.a, link.b];
  const known = ends.filter((end) => world.fabric.nodes.has(end.node));
  /** @type {Counters[]} */
  const counters = (await Promise.all(known.map((end) => orNothing(get("counters", { node: portKey(end) }))))).flat();
  const content = present([
    el("h2", {}, "Link ", badge(link)),
    facts([
      ["From", endAnchor(link.a)],
      ["To", endAnchor(link.b)],
      ["Down since", link.down_since && moment(link.down_since)],
      ["Speed", link.speed && `${link.speed}, ${link.gbps} Gb/s`, link.slow ? `both ends enable ${link.expected}` : ""],
      ["Health", link.unhealthy && "unhealthy"],
      ["Drained", link.drained && "yes"],
      ["Load", counters.length > 0 && percent(link.load ?? 0)],
      ["Errors", counters.length > 0 && count(link.errors ?? 0)],
    ]),
    el("p", {}, cableButton(world, link)),
    counters.length > 0 && totals(counters),
  ]);
  const named = ends.map((end) => end.node);
  return { content, focus: { cables: [cable], nodes: new Set(named), named } };
}
