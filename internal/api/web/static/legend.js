/**
 * @import {Fabric} from "./fabric.js"
 * @import {Mode} from "./looks.js"
 */
import { byId, el } from "./dom.js";
import { count } from "./format.js";
import { drawMark, lookOf, modes } from "./looks.js";
import { blank } from "./map.js";
import { dip } from "./paint.js";

/**
 * showLegend explains a mode's looks, and counts the links that have each.
 * @param {Fabric} fabric
 * @param {Mode} mode
 */
export function showLegend(fabric, mode) {
  const looks = fabric.cables.map((cable) => lookOf(mode, cable.link));
  const items = [...modes[mode]].reverse().map((look) => {
    const sample = el("canvas", { "aria-hidden": "true" });
    const pen = blank(sample, { width: 36, height: 16 });
    dip(pen, { ...look, width: Math.max(1, look.width) });
    pen.moveTo(0, 8);
    pen.lineTo(36, 8);
    pen.stroke();
    drawMark(pen, look, 18, 8);
    return el("li", {}, sample, `${look.name} `, el("b", {}, count(looks.filter((other) => other === look).length)));
  });
  const isUnread = mode !== "state" && !fabric.cables.some(({ link }) => link.load || link.errors);
  if (isUnread) items.push(el("li", {}, "Nothing has been counted. Counters need --perfmgr."));
  byId("legend", HTMLElement).replaceChildren(...items);
}
