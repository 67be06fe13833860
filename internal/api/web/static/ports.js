// The choice among the ports of a host. Each has the whole page and API under ports/GUID/.

/** @import {LocalPort} from "./types.js" */
import { get } from "./api.js";
import { byId, el, patch } from "./dom.js";

const portsPath = /ports\/([^/]+)\/$/;
const named = location.pathname.match(portsPath)?.[1];

/** @param {string} guid */
const pageOf = (guid) => `${named ? "../../" : ""}ports/${guid}/`;

/** followPorts lists the ports if there are several. It is false if the page is leaving for one, as none is the default. */
export async function followPorts() {
  /** @type {LocalPort[]} */
  const ports = await get("ports");
  const shown = named ?? ports.find((port) => port.default)?.guid;
  const first = ports.find((port) => port.state === "master") ?? ports[0];
  if (!shown && first) {
    location.replace(pageOf(first.guid) + location.search + location.hash);
    return false;
  }
  const list = byId("ports", HTMLElement);
  list.hidden = ports.every((port) => port.guid === shown);
  const links = ports.map(({ guid, name, state, up, error }) => {
    const isWell = !error && (up || state === "standby");
    const attributes = {
      href: pageOf(guid),
      title: error ?? guid,
      "aria-current": String(guid === shown),
      "data-level": isWell ? "good" : "bad",
    };
    return el("li", {}, el("a", attributes, `${name || guid}: ${state}`));
  });
  patch(list, links);
  return true;
}
