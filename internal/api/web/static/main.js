// Keeps the page in step with the manager.

/** @import {FabricEvent, Match, Status, World} from "./types.js" */
import { go, portKey } from "./address.js";
import { get, orNothing, request, tick } from "./api.js";
import { press } from "./demo.js";
import { diagnose } from "./doctor.js";
import { byId } from "./dom.js";
import { EventLog } from "./events.js";
import { Fabric } from "./fabric.js";
import { Forms } from "./forms.js";
import { showChips, showLost, showSilent, showStatus, vacancy } from "./health.js";
import { showLegend } from "./legend.js";
import { FabricMap } from "./map.js";
import { keepMode, mode } from "./mode.js";
import { Panel } from "./panel.js";
import { followPorts } from "./ports.js";
import { Suggestions } from "./search.js";
import { steer } from "./steer.js";

/** The status and the events are read that often, and the side panel and the ports every other time. */
const pollMillis = 1000;
const hiddenPollMillis = 5000;
const patienceSeconds = 4;
/** A sweep follows a pulled cable within that time, as a rule. */
const sweepMillis = 150;

export const map = new FabricMap(byId("map", HTMLCanvasElement));
const forms = new Forms(map, showPanel);
const panel = new Panel(map, forms);
const log = new EventLog();

/** @type {World | undefined} */
let world;
/** @type {Date | undefined} */
let heard;
/** When the map is next read even if no event comes: counters change without one. */
let mapDue = 0;
let polls = 0;
let timer = 0;
let timerDue = Infinity;
let refreshing = Promise.resolve();
let toastTimer = 0;

/**
 * @param {Status} status
 * @returns {Promise<World>}
 */
async function readWorld(status) {
  mapDue = Date.now() + Math.max(4000, map.fabric.cables.length) * (mode() === "state" ? 4 : 1);
  const isDemo = world?.status.started === status.started ? world.isDemo : (await request("page.json")).demo;
  const read = (/** @type {string} */ route) => (status.has_view ? orNothing(get(route)) : []);
  const [nodes, links, missing, disabled] = await Promise.all([read("nodes"), read("links"), read("missing"), read("disabled")]);
  const fabric = new Fabric(nodes, links, missing);
  map.show(fabric, mode());
  showLegend(fabric, mode(), status.counters);
  return { status, isDemo, fabric, disabled, diagnosis: await diagnose(status) };
}

/**
 * gist changes when the map may have, even without an event.
 * @param {Status} status
 */
const gist = (status) => [status.state, status.has_view, status.links, status.alarms.length, !status.audit, status.counters?.state].join();

async function refresh() {
  const isEven = polls++ % 2 === 0;
  if ((isEven || !world) && !(await followPorts())) return;
  /** @type {Status} */
  const status = await get("status");
  // A hidden tab keeps only its title true.
  if (document.hidden && world) return showStatus(status);
  // A port without a manager has a status, and no events.
  const news = vacancy(status) ? [] : await log.follow(status.started);
  const hasChanged = !world || news?.length !== 0 || gist(status) !== gist(world.status) || Date.now() >= mapDue;
  world = hasChanged || !world ? await readWorld(status) : { ...world, status };
  news?.forEach(announce);
  showStatus(status);
  showChips(world);
  heard = new Date();
  if (hasChanged || isEven) await panel.show(world);
}

/** @param {unknown} error */
function fail(error) {
  mapDue = 0;
  showLost(error, heard);
}

/**
 * refreshIn brings the next refresh forward. Refreshes never overlap.
 * @param {number} millis
 */
function refreshIn(millis) {
  if (Date.now() + millis >= timerDue) return;
  timerDue = Date.now() + millis;
  clearTimeout(timer);
  timer = setTimeout(() => {
    refreshing = refreshing.then(async () => {
      timerDue = Infinity;
      await refresh().catch(fail);
      refreshIn(document.hidden ? hiddenPollMillis : pollMillis);
    });
  }, millis);
}

function showPanel() {
  if (world) panel.show(world).catch(fail);
}

/** @param {FabricEvent} event */
function announce({ kind, ends, text }) {
  if (ends?.[0] && kind.startsWith("link-")) map.ripple(portKey(ends[0]));
  if (kind === "routes") toast(text);
}

/** @param {string} text */
function toast(text) {
  const box = byId("toast", HTMLElement);
  box.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => box.replaceChildren(), 8000);
}

/** @param {Match} match */
function open(match) {
  search.value = "";
  byId("view", HTMLElement).focus();
  if (match.type === "switch" && map.fabric.byPort.has(portKey(match))) go({ link: portKey(match) });
  else go({ node: match.node, ...(match.port > 0 && { port: String(match.port) }) });
}

const search = byId("search", HTMLInputElement);
new Suggestions(search, open);
steer(map, (host) => forms.offer(host));
keepMode(() => {
  map.show(map.fabric, mode());
  showLegend(map.fabric, mode(), world?.status.counters);
  mapDue = Math.min(mapDue, Date.now() + pollMillis);
});
byId("view", HTMLElement).addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLButtonElement)) return;
  press(target.dataset).then(
    () => refreshIn(sweepMillis),
    (error) => toast(error.message),
  );
});
addEventListener("hashchange", showPanel);
document.addEventListener("visibilitychange", () => refreshIn(0));
addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof HTMLInputElement && event.target.type === "text";
  if (event.key === "Escape" && event.target === search) map.canvas.focus();
  else if (event.key === "Escape") go({ view: "overview" });
  else if (event.key === "/" && !isTyping) {
    event.preventDefault();
    search.focus();
  }
});
setInterval(() => tick() === patienceSeconds && showSilent(heard), 1000);
refreshIn(0);
