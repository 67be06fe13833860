// One node, or one link.

/** @import {Counters, FabricNode, Port, View, World} from "./types.js" */
import { endAnchor, href, linkAnchor, list, portKey } from "./address.js";
import { get, orNothing, Refusal } from "./api.js";
import { cableButton } from "./demo.js";
import { el, facts, present, table } from "./dom.js";
import { pickOut, uniqueName, uniquePort } from "./fabric.js";
import { brief, count, dotted, endName, gigabits, moment, percent, when } from "./format.js";
import { offFabric } from "./hosts.js";
import { badge } from "./looks.js";
import { virtualization, vportList } from "./vports.js";

/**
 * @param {string} text
 * @param {Record<string, string>} query
 */
const button = (text, query) => el("a", { class: "button", href: href(query) }, text);

/**
 * @param {World} world
 * @param {string} name
 * @param {number} chosen an adapter's port to pick out, or 0
 * @returns {Promise<View>}
 */
export async function nodeView(world, name, chosen) {
  const { fabric } = world;
  if (!fabric.nodes.has(name) && (fabric.byNode.has(name) || fabric.missing.has(name))) return goneView(world, name);
  /** @type {[FabricNode, Counters[]]} */
  const [node, counters] = await Promise.all([get(`nodes/${encodeURIComponent(name)}`), orNothing(get("counters", { node: name }))]);
  const ports = (node.ports ?? []).filter((port) => port.number > 0);
  const isSwitch = node.type === "switch";
  const headings = ["Port", "Peer", "Link", ...(counters.length ? ["Gb/s\u00a0out", "in", "Errors"] : [])];
  const content = present([
    el("h2", {}, node.name),
    facts([
      ["Type", node.drained ? `${node.type}, drained` : node.type],
      ["Description", node.description !== node.name && node.description],
      ["Node GUID", el("code", {}, node.guid)],
      ["LID", isSwitch && String(node.lid || "none")],
      ["P_Keys", isSwitch && node.ports?.[0]?.pkeys?.join(" ")],
    ]),
    el(
      "p",
      { class: "actions" },
      button("History", { view: "history", of: uniqueName(fabric, node.guid) }),
      node.type === "adapter" && button("Its host", { host: node.guid }),
    ),
    ...(isSwitch
      ? [
          el("h3", {}, `Ports: ${node.links_up} of ${node.port_count} up`),
          table(
            headings,
            ports.map((port) => portRow(world, node, port, counters)),
          ),
        ]
      : ports.map((port) => portCard(world, node, port, ports.length > 1 && port.number === chosen))),
    !isSwitch && counters.length > 0 && totals(counters),
  ]);
  const { cables } = pickOut(fabric, [{ node: node.guid, name: node.name, port: chosen }]);
  const nodes = new Set([node.guid, ...cables.flatMap(({ link }) => [link.a.node, link.b.node])]);
  return { content, focus: { cables, nodes, named: [node.guid] } };
}

/**
 * portCard is an adapter's port, which has an address and keys of its own.
 * @param {World} world
 * @param {FabricNode} node
 * @param {Port} port
 * @param {boolean} isChosen
 */
function portCard({ fabric }, node, port, isChosen) {
  const end = { node: node.guid, name: node.name, port: port.number };
  const link = fabric.byPort.get(portKey(end))?.link;
  return el(
    "div",
    { class: "card", "data-port": String(port.number), "aria-current": String(isChosen) },
    el("h4", {}, `Port ${port.number} `, link ? badge(link) : el("span", { class: "quiet" }, offFabric(port))),
    facts([
      ["Port GUID", port.guid && el("code", {}, port.guid)],
      ["LID", port.guid && String(port.lid || "none")],
      ["P_Keys", port.pkeys?.join(" ")],
      ["Link", link && linkAnchor(link), port.speed],
      ["Virtualization", virtualization(port)],
    ]),
    port.vports && vportList(port),
    port.peer && button("Path from here", { view: "path", from: uniquePort(fabric, end) }),
  );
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
  const text = state && state.textContent !== "active" ? state : (port.speed ?? (port.disabled ? "disabled" : port.state));
  const read = counters.find((candidate) => candidate.port === port.number);
  return [
    String(port.number),
    peer && endAnchor(peer),
    link ? el("a", { href: href({ link: key }) }, text) : el("span", { class: "quiet" }, text),
    ...(read ? [gigabits(read.send_rate), gigabits(read.receive_rate), brief(read.errors)] : counters.length ? ["", "", ""] : []),
  ];
}

/**
 * totals has a column for each port, and a row for each counter that is not zero.
 * @param {Counters[]} ports
 */
function totals(ports) {
  const names = [...new Set(ports.flatMap((port) => Object.keys(port.totals)))].filter((name) => ports.some((port) => port.totals[name]));
  const rows = names.map((name) => [name, ...ports.map((port) => brief(port.totals[name] ?? 0))]);
  return el(
    "div",
    { class: "totals" },
    el("h3", {}, "Counters that are not zero"),
    table(["", ...ports.map((port) => el("span", { class: "name" }, endName(port)))], rows),
  );
}

/**
 * @param {World} world
 * @param {string} guid
 * @returns {View}
 */
function goneView(world, guid) {
  const cables = world.fabric.byNode.get(guid) ?? [];
  const end = cables.flatMap(({ link }) => [link.a, link.b]).find((candidate) => candidate.node === guid);
  const missing = world.fabric.missing.get(guid);
  const since = missing ? ` since ${when(missing.since)}` : "";
  const isExpected = missing?.drained || cables.every(({ link }) => link.disabled);
  const content = [
    el("h2", {}, missing?.name ?? end?.name),
    el(
      "p",
      { class: isExpected ? "alarm" : "alarm blocks" },
      `Missing${since}: none of its links is up.${missing?.drained ? " It was drained." : ""}`,
      el("small", {}, "If it has gone for good: ", el("code", {}, `weft forget ${guid}`)),
    ),
    el("p", { class: "actions" }, button("History", { view: "history", of: guid })),
    el("h3", {}, "The links that it had"),
    list(cables, 256, ({ link }) => [linkAnchor(link), link.disabled && badge(link), cableButton(world, link)]),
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
      ["Down since", !link.disabled && link.down_since && moment(link.down_since)],
      ["Disabled", link.disabled && `on request, since ${when(link.disabled.since)}`, link.disabled?.reason],
      ["Speed", link.speed && `${link.speed}, ${link.gbps} Gb/s`, link.slow ? `both ends enable ${link.expected}` : ""],
      ["Health", link.unhealthy && "unhealthy"],
      ["Drained", link.drained && "yes"],
      ["Load", counters.length > 0 && link.state === "active" && percent(link.load ?? 0)],
      [
        "Errors",
        counters.length > 0 ? count(link.errors ?? 0) : "not read",
        dotted(
          link.unmeasured && counters.length > 0 && "an end is not being read",
          link.stopped && `at their maximum: ${link.stopped.join(", ")}`,
        ),
      ],
    ]),
    el("p", { class: "actions" }, button("History", { view: "history", of: portKey(link.a) }), cableButton(world, link)),
    counters.length > 0 && totals(counters),
  ]);
  const named = ends.map((end) => end.node);
  return { content, focus: { cables: [cable], nodes: new Set(named), named } };
}
