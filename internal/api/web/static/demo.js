// What only weft demo has: cables that a visitor can pull.

/** @import {Link, World} from "./types.js" */
import { href, linkAnchor, list, portKey } from "./address.js";
import { request } from "./api.js";
import { el } from "./dom.js";
import { uniqueName } from "./fabric.js";
import { endName } from "./format.js";

/**
 * @param {World} world
 * @param {Link} link
 */
export function cableButton({ isDemo }, link) {
  const act = link.state === "down" ? "plug" : "pull";
  const verb = act === "plug" ? "Plug back" : "Pull";
  const data = { "data-act": act, "data-key": portKey(link.a), "data-node": link.a.node, "data-port": String(link.a.port) };
  return isDemo && !link.disabled && el("button", { type: "button", title: `${verb} the cable at ${endName(link.a)}`, ...data }, verb);
}

/** @param {World} world */
export function invitation({ isDemo, fabric }) {
  const hosts = fabric.cables.flatMap(({ host, link }) => (host && link.state === "active" ? [host.node] : []));
  const [from, to] = [hosts[Math.floor(hosts.length / 6)], hosts[Math.floor((4 * hosts.length) / 5)]];
  if (!isDemo || !from || !to) return undefined;
  return el(
    "div",
    { class: "card" },
    el("p", {}, "This cluster is simulated. Draw a path, pull one of its cables, and watch weft route round the gap."),
    el(
      "a",
      { class: "button primary", href: href({ view: "path", from: uniqueName(fabric, from), to: uniqueName(fabric, to) }) },
      "Draw a path",
    ),
  );
}

/**
 * pulled lists the cables that are out, as they are on no path that could offer them.
 * @param {World} world
 */
export function pulled(world) {
  const down = world.isDemo ? world.fabric.cables.filter(({ link }) => link.state === "down" && !link.disabled) : [];
  const rows = list(down, 20, ({ link }) => [linkAnchor(link), cableButton(world, link)]);
  return down.length > 0 && el("div", {}, el("h3", {}, "Pulled cables"), rows);
}

/**
 * press does what a cableButton says.
 * @param {DOMStringMap} data
 */
export function press({ act, node, port }) {
  const body = JSON.stringify({ node, port: Number(port) });
  return request(`demo/${act}`, { method: "POST", headers: { "Content-Type": "application/json" }, body });
}
