// What is written over the map: the names of tiers and of chosen or missing nodes, and where a path stops.

/**
 * @import {Cable} from "./fabric.js"
 * @import {Focus, Pen} from "./paint.js"
 * @import {Rect, Scene} from "./scene.js"
 * @import {End} from "./types.js"
 */
import { portKey } from "./address.js";
import { count } from "./format.js";
import { drawMark, font, ink } from "./looks.js";
import { clamp } from "./scene.js";

const maxMissingTags = 8;

/**
 * @param {Pen} pen
 * @param {Scene} scene
 * @param {Focus | undefined} focus
 */
export function paintLabels(pen, scene, focus) {
  const missing = [...scene.shapes.keys()].filter((box) => !box.node).slice(0, maxMissingTags);
  const tagged = new Set([...missing.map((box) => box.guid), ...(focus?.named ?? [])]);
  /** @type {Rect[]} */
  const tags = [];
  for (const guid of tagged) paintTag(pen, scene, guid, focus?.cables ?? [], tags);
  paintTierNames(pen, scene, tags);
  if (focus?.stop) paintStop(pen, scene, focus.stop);
}

/**
 * @param {Pen} pen
 * @param {Scene} scene
 * @param {End} stop
 */
function paintStop(pen, scene, stop) {
  const [box, cable] = [scene.fabric.boxes.get(stop.node), scene.fabric.byPort.get(portKey(stop))];
  const at = box ? scene.shapes.get(box) : cable && scene.cell(cable);
  if (at) drawMark(pen, { colour: ink.bad, mark: "×" }, at.x, at.y + (box ? at.h / 2 : 0));
}

/**
 * @param {Pen} pen
 * @param {Rect} rect
 */
export function outline(pen, { x, y, w, h }) {
  pen.beginPath();
  pen.roundRect(x - w / 2, y - h / 2, w, h, Math.min(4, w / 4));
}

/**
 * @param {Pen} pen
 * @param {Scene} scene
 * @param {Rect[]} tags to which the names give way
 */
function paintTierNames(pen, scene, tags) {
  const { tiers, spots } = scene.layout;
  const shapes = new Map([...scene.shapes].map(([box, shape]) => [spots.get(box.guid)?.tier, shape]));
  pen.font = font(11, "600");
  pen.textAlign = "left";
  pen.textBaseline = "middle";
  for (const [tier, size] of tiers.length > 1 ? tiers.entries() : []) {
    const shape = shapes.get(tier);
    if (!shape) continue;
    const text = `${["LEAF", "SPINE", "CORE"][tier] ?? `TIER ${tier + 1}`} · ${count(size)}`;
    const [y, w] = [shape.y - shape.h / 2 - 14, pen.measureText(text).width + 12];
    if (tags.some((tag) => Math.abs(tag.y - y) < 18 && tag.x - tag.w / 2 < 16 + w)) continue;
    outline(pen, { x: 16 + w / 2, y, w, h: 18 });
    pen.fillStyle = ink.ground;
    pen.fill();
    pen.fillStyle = ink.quiet;
    pen.fillText(text, 22, y);
  }
}

/**
 * paintTag names a node, unless its box does and it is there.
 * @param {Pen} pen
 * @param {Scene} scene
 * @param {string} guid
 * @param {Cable[]} cables
 * @param {Rect[]} tags those so far, which it steps aside from and joins
 */
function paintTag(pen, scene, guid, cables, tags) {
  const box = scene.fabric.boxes.get(guid);
  const cable = cables.find((candidate) => candidate.host?.node === guid);
  const rect = box ? scene.shapes.get(box) : cable && scene.cell(cable);
  if (!rect || (box?.node && scene.shapes.get(box)?.text) || rect.x < 0 || rect.x > scene.width) return;
  const isMissing = box && !box.node;
  const text = isMissing ? `${box.label} missing` : (box?.label ?? cable?.host?.name ?? "");
  pen.font = font(12, "600");
  const w = Math.min(240, pen.measureText(text).width) + 12;
  const leaf = !scene.isTiered && cable && scene.shapes.get(cable.from);
  const [x, y] = leaf ? [rect.x + (rect.x < leaf.x ? -1 : 1) * (w / 2 + 9), rect.y] : [rect.x, rect.y + (box ? -1 : 1) * (rect.h / 2 + 15)];
  const tag = { x: clamp(x, w / 2, scene.width - w / 2), y, w, h: 20 };
  const covers = (/** @type {Rect} */ other) => Math.abs(other.y - tag.y) < tag.h && Math.abs(other.x - tag.x) < (other.w + w) / 2;
  while (tags.some(covers)) tag.y += (box ? -1 : 1) * (tag.h + 2);
  tags.push(tag);
  pen.fillStyle = isMissing ? ink.bad : box ? ink.plate : ink.focus;
  outline(pen, tag);
  pen.fill();
  pen.fillStyle = box && !isMissing ? ink.text : ink.ground;
  pen.textAlign = "center";
  pen.textBaseline = "middle";
  pen.fillText(text, tag.x, tag.y + 0.5, 240);
}
