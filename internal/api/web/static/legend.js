/**
 * @import {Fabric} from "./fabric.js"
 * @import {Look, Mode} from "./looks.js"
 * @import {CounterStatus} from "./types.js"
 */
import { byId, el } from "./dom.js";
import { clock, count } from "./format.js";
import { drawMark, lookOf, modes } from "./looks.js";
import { blank } from "./map.js";
import { dip } from "./paint.js";

/**
 * showLegend explains a mode's looks, and counts the links that have each.
 * @param {Fabric} fabric
 * @param {Mode} mode
 * @param {CounterStatus} [counters]
 */
export function showLegend(fabric, mode, counters) {
  const looks = fabric.cables.map((cable) => lookOf(mode, cable.link));
  const isWorthRoom = (/** @type {Look} */ look) =>
    looks.includes(look) || !["disabled", "not read", "not active", "drained"].includes(look.name);
  const items = modes[mode]
    .filter(isWorthRoom)
    .reverse()
    .map((look) => {
      const sample = el("canvas", { "aria-hidden": "true" });
      const pen = blank(sample, { width: 36, height: 16 });
      dip(pen, { ...look, width: Math.max(1, look.width) });
      pen.moveTo(0, 8);
      pen.lineTo(36, 8);
      pen.stroke();
      drawMark(pen, look, 18, 8);
      return el("li", {}, sample, `${look.name} `, el("b", {}, count(looks.filter((other) => other === look).length)));
    });
  const remark = mode !== "state" && fabric.cables.length > 0 && remarkOn(fabric, mode, counters);
  byId("legend", HTMLElement).replaceChildren(...items, ...(remark ? [el("li", {}, remark)] : []));
}

/**
 * @param {Fabric} fabric
 * @param {Mode} mode
 * @param {CounterStatus} [counters]
 */
function remarkOn({ cables }, mode, counters) {
  if (!counters || counters.state === "off") return "This manager reads no counters.";
  if (!counters.read) return "The counters have not been read twice yet.";
  const isClean = mode === "errors" && !cables.some(({ link }) => link.errors || link.erroring);
  return `${isClean ? "No errors were counted. " : ""}Read at ${clock(counters.read)}.`;
}
