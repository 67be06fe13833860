// What should be there and is not.

/** @import {Missing, SwitchPort, World} from "./types.js" */
import { endAnchor, href, linkAnchor, list } from "./address.js";
import { cableButton } from "./demo.js";
import { el, present } from "./dom.js";
import { dotted, endName, when } from "./format.js";

/**
 * losses has each cause once: not the cables of a missing node, nor a host whose port was disabled.
 * @param {World} world
 */
export function losses({ fabric, disabled }) {
  const missing = [...fabric.missing.values()];
  const wasAskedFor = (/** @type {Missing} */ { guid }) => fabric.byNode.get(guid)?.every(({ link }) => link.disabled);
  const down = fabric.cables.filter(({ link }) => link.state === "down" && !link.disabled);
  return {
    switches: missing.filter(({ type }) => type === "switch"),
    hosts: missing.filter((node) => node.type !== "switch" && node.type !== "aggregation" && !wasAskedFor(node)),
    cables: down.filter(({ link }) => !fabric.missing.has(link.a.node) && !fabric.missing.has(link.b.node)),
    disabled,
  };
}

/** @param {World} world */
export function lossLists(world) {
  const { switches, hosts, cables, disabled } = losses(world);
  return present([
    switches.length > 0 && el("h3", {}, "Missing switches"),
    list(switches, 10, (node) => missingRow(world, node)),
    cables.length > 0 && el("h3", {}, "Cables down"),
    list(cables, 10, ({ link }) => [linkAnchor(link), link.down_since && since(link.down_since), cableButton(world, link)]),
    hosts.length > 0 && el("h3", {}, "Missing hosts"),
    list(hosts, 5, (node) => missingRow(world, node)),
    disabled.length > 0 && el("h3", {}, "Disabled ports"),
    list(disabled, 10, disabledRow),
  ]);
}

/** @param {string} time */
const since = (time) => el("span", { class: "quiet" }, `since ${when(time)}`);

/**
 * @param {World} world
 * @param {Missing} node
 */
function missingRow(world, { guid, name, since: time, drained }) {
  const [cable, other] = world.fabric.byNode.get(guid) ?? [];
  return [
    el("a", { href: href({ node: guid }) }, endName({ node: guid, name, port: 0 })),
    drained && el("span", { class: "badge", "data-look": "drained" }, "drained"),
    since(time),
    cable && !other && !cable.wentWithSwitch && cableButton(world, cable.link),
  ];
}

/** @param {SwitchPort} port */
function disabledRow(port) {
  const { peer, disabled } = port;
  const about = dotted(peer && `to ${endName(peer)}`, disabled ? disabled.reason || "as asked for" : "not by weft");
  return [el("div", {}, endAnchor(port), el("small", {}, about)), disabled && since(disabled.since)];
}
