// Machines, each with a row for every port of its adapters.

/** @import {Host, HostPort, View, World} from "./types.js" */
import { endAnchor, href, list, portKey } from "./address.js";
import { get, getOnce } from "./api.js";
import { el, facts, present, quiet, table } from "./dom.js";
import { pickOut } from "./fabric.js";
import { brief, byName, dotted, some, when } from "./format.js";
import { badge, lookOf } from "./looks.js";
import { virtualization, vportList, vportOf } from "./vports.js";

/**
 * offFabric is the state of a port that has no link here.
 * @param {{state: string, subnet?: string}} port
 */
export const offFabric = ({ state, subnet }) => (subnet ? `on ${subnet === "other" ? "another" : "an unmanaged"} subnet` : state);

/** @param {Host} host */
const faultsOf = ({ ports }) => ports.flatMap(({ link }) => (link && lookOf("state", link).mark ? [link] : []));

/** @param {Host} host */
const refusalsOf = ({ ports }) =>
  ports.flatMap((port) => [
    ...port.refusals.map((refusal) => ({ port, who: "", ...refusal })),
    ...(port.vports ?? []).flatMap((vport) => (vport.refusals ?? []).map((refusal) => ({ port, who: vportOf(vport), ...refusal }))),
  ]);

/** @param {Host} host */
const isRefused = (host) => refusalsOf(host).some(({ joined }) => !joined);

/** @param {Host} host */
const jobsOf = ({ ports }) => [...new Set(ports.flatMap(({ job }) => job ?? []))];

/** @param {Host} host */
export function hostRow(host) {
  const linked = host.ports.filter(({ link }) => link);
  const active = linked.filter(({ state }) => state === "active").length;
  const [fault] = faultsOf(host);
  return [
    el("a", { href: href({ host: host.ports[0]?.node ?? host.name }) }, host.name),
    isRefused(host) && el("span", { class: "badge", "data-look": "slow" }, "refused"),
    fault && badge(fault),
    el("span", { class: "quiet" }, dotted(...jobsOf(host), `${active} of ${linked.length} active`)),
  ];
}

/**
 * @param {World} world
 * @param {URLSearchParams} query
 * @returns {Promise<View>}
 */
export async function hostsView(world, query) {
  const text = query.get("q") ?? "";
  /** @type {Host[]} */
  const all = await getOnce(world, "hosts");
  let hosts = all.filter(({ name }) => name.toLowerCase().includes(text.toLowerCase()));
  if (text && hosts.length === 0) hosts = await getOnce(world, "hosts", { names: text });
  hosts = hosts.filter((host) => !query.has("troubled") || faultsOf(host).length || isRefused(host)).sort((a, b) => byName(a.name, b.name));
  const isAll = hosts.length === all.length;
  const content = [el("h3", {}, `${isAll ? "" : `${hosts.length} of `}${some(all.length, "host")}`), list(hosts, 100, hostRow)];
  return {
    content,
    focus: isAll
      ? undefined
      : pickOut(
          world.fabric,
          hosts.flatMap((host) => host.ports),
        ),
  };
}

/**
 * @param {World} world
 * @param {string} name
 * @returns {Promise<View>}
 */
export async function hostView({ fabric }, name) {
  /** @type {Host} */
  const host = await get(`hosts/${encodeURIComponent(name)}`);
  const refusals = refusalsOf(host);
  const jobs = jobsOf(host).map((job) => el("a", { href: href({ view: "jobs", job }) }, job));
  const content = present([
    el("h2", {}, host.name),
    facts([["Job", jobs.length > 0 && el("span", { class: "actions" }, ...jobs)]]),
    table(
      ["Adapter", "Leaf", "Link", "Errors", "P_Keys"],
      host.ports.map((port) => portRow(host, port)),
    ),
    ...host.ports
      .filter(virtualization)
      .flatMap((port) => [
        el("h3", {}, `Virtual ports of ${adapterName(host, port)}`),
        port.vports
          ? vportList(port)
          : quiet(`${port.virtualization === "unknown" ? "Not known" : `None, with virtualization ${port.virtualization}`}.`),
      ]),
    el("h3", {}, "Refused joins and paths"),
    refusals.length === 0 && quiet(host.refusals_known ? "None." : "Only the master knows."),
    list(refusals, 20, ({ port, who, kind, target, reason, time, count, joined }) => [
      el(
        "div",
        { class: joined ? "" : "alarm" },
        `${kind === "join" ? "Join of" : "Path to"} ${target}: ${reason}`,
        el("small", {}, dotted(who + adapterName(host, port), when(time), count > 1 && `${count} times`, joined && "has joined since")),
      ),
    ]),
    el("p", { class: "actions" }, el("a", { class: "button", href: href({ view: "history", of: host.name }) }, "History")),
  ]);
  const focus = pickOut(fabric, host.ports);
  for (const { from } of focus.cables) focus.nodes.add(from.guid);
  return { content, focus };
}

/**
 * adapterName leaves out the host's.
 * @param {Host} host
 * @param {HostPort} port
 */
const adapterName = (host, { name, port }) => `${name.startsWith(`${host.name} `) ? name.slice(host.name.length + 1) : name}:${port}`;

/**
 * @param {Host} host
 * @param {HostPort} port
 */
function portRow(host, port) {
  const { link } = port;
  const keys = port.partitions.map(({ pkey, name, membership }) =>
    el(
      "div",
      {},
      el("a", { href: href({ view: "partitions", pkey }), title: dotted(name, membership) }, pkey),
      membership === "limited" && el("small", {}, "limited"),
    ),
  );
  return [
    el(
      "a",
      { class: "name", href: href({ node: port.node, port: String(port.port) }), title: dotted(port.guid, port.lid && `LID ${port.lid}`) },
      adapterName(host, port),
    ),
    link && endAnchor(link.a),
    link
      ? el("a", { href: href({ link: portKey(port) }) }, lookOf("state", link).mark ? badge(link) : link.speed)
      : el("span", { class: "quiet name" }, offFabric(port)),
    link && (link.errors || !link.unmeasured ? brief(link.errors ?? 0) : el("span", { class: "quiet" }, "not read")),
    el("div", {}, ...keys),
  ];
}
