// The map's pointer and keys.

/**
 * @import {FabricMap} from "./map.js"
 * @import {Hit, Point} from "./scene.js"
 * @import {End} from "./types.js"
 */
import { go, portKey } from "./address.js";
import { byId, el } from "./dom.js";
import { endName, percent } from "./format.js";
import { lookOf } from "./looks.js";

/**
 * @param {FabricMap} map
 * @param {(host: End) => boolean} offer may take a click on a host for itself
 */
export function steer(map, offer) {
  const { canvas } = map;
  /** @type {Record<string, () => void>} */
  const keys = {
    ArrowLeft: () => map.pan(80, 0),
    ArrowRight: () => map.pan(-80, 0),
    ArrowUp: () => map.pan(0, 80),
    ArrowDown: () => map.pan(0, -80),
    "+": () => map.zoomOnFocus(1.5),
    "=": () => map.zoomOnFocus(1.5),
    "-": () => map.zoomOnFocus(1 / 1.5),
    0: () => map.fit(),
  };
  canvas.addEventListener("keydown", (event) => {
    const act = keys[event.key];
    if (!act || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    act();
  });
  for (const button of document.querySelectorAll("#zoom button")) {
    button.addEventListener("click", () => keys[button.getAttribute("value") ?? ""]?.());
  }
  canvas.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
      if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) map.pan(-unit * event.deltaX, 0);
      else map.zoom(Math.exp((-unit * event.deltaY) / (event.ctrlKey ? 100 : 400)), place(event));
      tell({}, place(event));
    },
    { passive: false },
  );
  followPointer(map, offer);
}

/** @param {MouseEvent} event */
const place = (event) => ({ x: event.offsetX, y: event.offsetY });

/**
 * @param {FabricMap} map
 * @param {(host: End) => boolean} offer
 */
function followPointer(map, offer) {
  const { canvas } = map;
  /** @type {Point | undefined} */
  let held;
  let travel = 0;
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || !event.isPrimary) return;
    [held, travel] = [place(event), 0];
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!event.isPrimary) return;
    const at = place(event);
    const hit = held ? {} : map.point(at);
    canvas.style.cursor = held ? "grabbing" : hit.box || hit.cable ? "pointer" : "";
    tell(hit, at);
    if (!held) return;
    travel += Math.hypot(at.x - held.x, at.y - held.y);
    map.pan(at.x - held.x, at.y - held.y);
    held = at;
  });
  canvas.addEventListener("pointerup", (event) => {
    const hit = held && travel < 5 ? map.point(place(event)) : undefined;
    if (hit && !(hit.cable?.host && offer(hit.cable.host))) open(hit);
    held = undefined;
  });
  canvas.addEventListener("pointerleave", (event) => {
    held = undefined;
    tell(map.point(), place(event));
  });
}

/** @param {Hit} hit */
function open({ box, cable }) {
  if (box) go({ node: box.guid });
  else if (cable?.host && cable.link.state !== "down") go({ node: cable.host.node, port: String(cable.host.port) });
  else go(cable ? { link: portKey(cable.link.a) } : { view: "overview" });
}

/**
 * tell shows what is under the pointer.
 * @param {Hit} hit
 * @param {Point} at
 */
function tell({ box, cable }, at) {
  const tip = byId("tip", HTMLElement);
  tip.hidden = !box && !cable;
  if (box) {
    const about = box.node ? `LID ${box.node.lid} · ${box.node.links_up} of ${box.node.port_count} ports up` : "missing";
    tip.replaceChildren(el("b", {}, box.name), el("small", {}, about));
  } else if (cable) {
    const { link, host } = cable;
    const about = [host && `on ${endName(link.a)}`, lookOf("state", link).name, link.speed, link.load && `${percent(link.load)} load`];
    const name = host ? endName(host) : `${endName(link.a)} – ${endName(link.b)}`;
    tip.replaceChildren(el("b", {}, name), el("small", {}, about.filter(Boolean).join(" · ")));
  }
  const room = tip.parentElement?.clientWidth ?? 0;
  tip.style.translate = `${Math.min(at.x + 14, room - tip.offsetWidth - 4)}px ${Math.max(4, at.y - tip.offsetHeight - 10)}px`;
}
