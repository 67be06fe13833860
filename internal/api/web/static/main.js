// Keeps the page in step with the manager.

/** @import {FabricEvent, Status, World} from "./types.js" */
import { go, portKey } from "./address.js";
import { get, orNothing, request } from "./api.js";
import { press } from "./demo.js";
import { byId } from "./dom.js";
import { EventLog } from "./events.js";
import { Fabric } from "./fabric.js";
import { showLost, showStatus, vacancy } from "./health.js";
import { showLegend } from "./legend.js";
import { FabricMap } from "./map.js";
import { Panel } from "./panel.js";
import { followPorts } from "./ports.js";
import { suggest } from "./search.js";
import { steer } from "./steer.js";

const pollMillis = 2000;
/** A burst of events makes one refresh. */
const gatherMillis = 120;

export const map = new FabricMap(byId("map", HTMLCanvasElement));
const panel = new Panel(map);
const log = new EventLog(onEvent, () => refreshIn(pollMillis / 2));

/** @type {World | undefined} */
let world;
/** @type {Date | undefined} */
let heard;
/** When the map is next read even if no event comes: counters change without one. */
let mapDue = 0;
let timer = 0;
let timerDue = Infinity;
let refreshing = Promise.resolve();
let toastTimer = 0;

function mode() {
  const value = document.querySelector("#modes :checked")?.getAttribute("value");
  return value === "errors" || value === "load" ? value : "state";
}

/** @param {Fabric} fabric */
function showMap(fabric) {
  map.show(fabric, mode());
  showLegend(fabric, mode());
}

/** @param {Status} status */
async function readMap(status) {
  const millis = Math.max(2 * pollMillis, map.fabric.cables.length);
  mapDue = Date.now() + millis * (mode() === "state" ? 4 : 1);
  const [nodes, links] = status.has_view ? await Promise.all([orNothing(get("nodes")), orNothing(get("links"))]) : [[], []];
  showMap(new Fabric(nodes, links, map.fabric));
}

async function refresh() {
  try {
    if (!(await followPorts())) return;
    /** @type {Status} */
    const status = await get("status");
    /** @type {boolean} */
    const isDemo = world?.status.started === status.started ? world.isDemo : (await request("page.json")).demo;
    // A port without a manager has a status, and no events.
    const hadGap = !vacancy(status) && (await log.follow(status.started));
    const hasChanged = status.state !== world?.status.state || status.links !== world.status.links;
    if (hadGap || hasChanged || Date.now() >= mapDue) await readMap(status);
    world = { status, isDemo, fabric: map.fabric };
    await panel.show(world);
    showStatus(status);
    heard = new Date();
  } catch (error) {
    mapDue = 0;
    showLost(error, heard);
  }
  refreshIn(pollMillis);
}

/**
 * refreshIn brings the next refresh forward. Refreshes never overlap, and a hidden tab makes none.
 * @param {number} millis
 */
function refreshIn(millis) {
  if (Date.now() + millis >= timerDue) return;
  timerDue = Date.now() + millis;
  clearTimeout(timer);
  timer = setTimeout(() => {
    refreshing = refreshing.then(() => {
      timerDue = Infinity;
      return document.hidden && world ? undefined : refresh();
    });
  }, millis);
}

/** @param {FabricEvent} event */
function onEvent({ kind, ends, text }) {
  if (ends?.[0] && kind.startsWith("link-")) map.ripple(portKey(ends[0]));
  if (kind === "routes") toast(text);
  mapDue = 0;
  refreshIn(gatherMillis);
}

/** @param {string} text */
function toast(text) {
  const box = byId("toast", HTMLElement);
  box.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => box.replaceChildren(), 8000);
}

const search = byId("search", HTMLInputElement);
suggest(
  search,
  () => map.fabric,
  (node) => {
    search.value = "";
    search.blur();
    go({ node: node.guid });
  },
);
steer(map, (guid) => panel.offer(guid));
byId("modes", HTMLElement).addEventListener("change", () => {
  showMap(map.fabric);
  mapDue = Math.min(mapDue, Date.now() + pollMillis);
});
byId("view", HTMLElement).addEventListener("click", ({ target }) => {
  if (target instanceof HTMLButtonElement) press(target.dataset).catch((error) => toast(error.message));
});
addEventListener("hashchange", () => world && panel.show(world).catch((error) => showLost(error, heard)));
document.addEventListener("visibilitychange", () => refreshIn(0));
addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof HTMLInputElement && event.target.type !== "radio";
  if (event.key === "Escape" && event.target === search) search.blur();
  else if (event.key === "Escape") go({ view: "overview" });
  else if (event.key === "/" && !isTyping) {
    event.preventDefault();
    search.focus();
  }
});
refreshIn(0);
