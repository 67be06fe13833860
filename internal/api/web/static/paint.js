// Drawing. The weave of healthy cables is costly and is kept as a picture; the rest is drawn over it for each frame.

/**
 * @import {Box, Cable} from "./fabric.js"
 * @import {Look, Mode} from "./looks.js"
 * @import {Hit, Rect, Scene} from "./scene.js"
 * @import {End} from "./types.js"
 * @typedef {CanvasRenderingContext2D} Pen
 * A Focus is what stands out. A host does so by its cable, as its ports may differ. Named nodes get a tag.
 * A path has the other cables that adaptive routing may choose, and the port that drops its packets.
 * @typedef {{cables: Cable[], nodes: Set<string>, named: string[], isPath?: boolean, others?: Cable[], stop?: End}} Focus
 */
import { portKey } from "./address.js";
import { append } from "./fabric.js";
import { count } from "./format.js";
import { drawMark, font, ink, lookOf, modes } from "./looks.js";
import { clamp } from "./scene.js";

/** More marks than this would hide the map. */
const maxMarks = 200;
const maxMissingTags = 8;

/**
 * @param {Pen} pen
 * @param {Scene} scene
 * @param {Cable} cable
 */
function stroke(pen, scene, cable) {
  const line = scene.course(cable);
  if (!line) return;
  const { a, b, bend } = line;
  if (Math.max(a.x, b.x) < 0 || Math.min(a.x, b.x) > scene.width) return;
  pen.beginPath();
  pen.moveTo(a.x, a.y);
  if (bend.x || bend.y) pen.quadraticCurveTo((a.x + b.x) / 2 + 2 * bend.x, (a.y + b.y) / 2 + 2 * bend.y, b.x, b.y);
  else pen.lineTo(b.x, b.y);
  pen.stroke();
}

/**
 * @param {Pen} pen
 * @param {Pick<Look, "colour" | "width" | "dash">} look
 */
export function dip(pen, look) {
  pen.strokeStyle = look.colour;
  pen.lineWidth = look.width;
  pen.setLineDash(look.dash);
}

/**
 * paintWeave draws the cables between boxes, fainter where there are more of them.
 * @param {Pen} pen
 * @param {Scene} scene
 * @param {Mode} mode
 */
export function paintWeave(pen, scene, mode) {
  /** @type {Map<Look, Cable[]>} */
  const byLook = new Map();
  /** @type {Map<number, number>} the length of cable above each tier */
  const lengths = new Map();
  /** @param {Box} box */
  const tierOf = (box) => scene.layout.spots.get(box.guid)?.tier ?? 0;
  /** @param {Cable} cable */
  const gapOf = (cable) => tierOf(cable.from) + tierOf(cable.to ?? cable.from);
  for (const cable of scene.fabric.cables) {
    const line = cable.to && scene.course(cable);
    if (!line) continue;
    append(byLook, lookOf(mode, cable.link), cable);
    lengths.set(gapOf(cable), (lengths.get(gapOf(cable)) ?? 0) + Math.hypot(line.a.x - line.b.x, line.a.y - line.b.y));
  }
  const area = (scene.scale.x * scene.scale.y) / Math.max(1, lengths.size);
  for (const look of modes[mode].filter((candidate) => !candidate.mark).reverse()) {
    const cables = byLook.get(look) ?? [];
    // Thousands of wide lines are slow to draw, and only cover each other.
    const width = cables.length > 1500 ? Math.min(look.width, 1) : look.width;
    dip(pen, { ...look, width });
    for (const cable of cables) {
      const room = area / (lengths.get(gapOf(cable)) || 1);
      pen.globalAlpha = Math.min(0.8, clamp(0.3 * room ** 0.8, 0.03, 0.6) * Math.max(1, look.width ** 2 / width / 1.5));
      stroke(pen, scene, cable);
    }
  }
  pen.globalAlpha = 1;
}

/**
 * @param {Pen} pen
 * @param {Scene} scene
 * @param {Mode} mode
 * @param {Cable[]} faults
 * @param {Focus | undefined} focus
 * @param {Hit} hover
 */
export function paintRest(pen, scene, mode, faults, focus, hover) {
  const marked = faults.filter((cable) => !cable.wentWithSwitch);
  for (const cable of faults) {
    const look = lookOf(mode, cable.link);
    pen.globalAlpha = cable.wentWithSwitch || marked.length > maxMarks ? 0.45 : 1;
    dip(pen, cable.wentWithSwitch ? { ...look, width: 1 } : look);
    if (cable.to) stroke(pen, scene, cable);
  }
  pen.globalAlpha = 0.75;
  dip(pen, { colour: ink.text, width: 1, dash: [] });
  for (const cable of hover.box ? (scene.fabric.byNode.get(hover.box.guid) ?? []) : hover.cable ? [hover.cable] : []) {
    if (cable.to) stroke(pen, scene, cable);
  }
  pen.globalAlpha = 1;
  if (focus) paintFocus(pen, scene, mode, focus);
  pen.setLineDash([]);
  const chosen = new Set(focus?.cables);
  for (const box of scene.shapes.keys()) {
    paintHosts(pen, scene, mode, box, focus && chosen);
    paintBox(pen, scene, box, focus);
  }
  pen.globalAlpha = 1;
  for (const cable of marked.slice(0, maxMarks)) {
    const at = scene.middle(cable);
    if (at) drawMark(pen, lookOf(mode, cable.link), at.x, at.y);
  }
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
 * @param {Scene} scene
 * @param {Mode} mode
 * @param {Focus} focus
 */
function paintFocus(pen, scene, mode, focus) {
  dip(pen, { colour: `${ink.focus}70`, width: 1, dash: [3, 3] });
  for (const cable of focus.others ?? []) stroke(pen, scene, cable);
  const isFew = focus.isPath || focus.cables.length <= 2;
  for (const cable of focus.cables) {
    if (!cable.to && !isFew) continue;
    const look = lookOf(mode, cable.link);
    if (isFew) {
      dip(pen, { colour: `${look.mark ? look.colour : ink.focus}30`, width: 9, dash: [] });
      stroke(pen, scene, cable);
    }
    const keepsLook = look.mark || (mode === "load" && !focus.isPath);
    dip(pen, keepsLook ? { ...look, width: look.width + 0.5 } : { colour: ink.focus, width: isFew ? 2.5 : 1.2, dash: [] });
    stroke(pen, scene, cable);
  }
}

/**
 * @param {Pen} pen
 * @param {Rect} rect
 */
function outline(pen, { x, y, w, h }) {
  pen.beginPath();
  pen.roundRect(x - w / 2, y - h / 2, w, h, Math.min(4, w / 4));
}

/**
 * @param {Pen} pen
 * @param {Scene} scene
 * @param {Mode} mode
 * @param {Box} box
 * @param {Set<Cable> | undefined} chosen
 */
function paintHosts(pen, scene, mode, box, chosen) {
  const shape = scene.shapes.get(box);
  if (!shape || shape.x < -shape.pitch || shape.x > scene.width + shape.pitch) return;
  for (const cable of box.hosts) {
    const cell = scene.cell(cable);
    if (!cell) continue;
    const look = lookOf(mode, cable.link);
    const isChosen = chosen?.has(cable);
    pen.globalAlpha = look.mark || isChosen ? 1 : chosen ? 0.4 : 0.85;
    pen.fillStyle = isChosen && !look.mark && mode !== "load" ? ink.focus : look.colour;
    // On a large fabric, a few cells of their true size would not be found.
    const least = isChosen && chosen && chosen.size <= 16 ? 5 : 0;
    const [w, h] = [Math.max(cell.w, least), Math.max(cell.h, least)];
    pen.fillRect(cell.x - w / 2, cell.y - h / 2, w, h);
  }
}

/**
 * @param {Pen} pen
 * @param {Scene} scene
 * @param {Box} box
 * @param {Focus | undefined} focus
 */
function paintBox(pen, scene, box, focus) {
  const shape = scene.shapes.get(box);
  if (!shape || shape.x < -shape.pitch || shape.x > scene.width + shape.pitch) return;
  const isChosen = focus?.nodes.has(box.guid);
  const isInside = shape.text === "across" || shape.text === "upright";
  const colour = !box.node ? ink.bad : box.node.drained ? "#b39dff" : isChosen ? ink.focus : ink.box;
  const isHollow = !box.node || box.node.drained;
  pen.globalAlpha = focus && !isChosen && !isHollow && !isInside ? 0.5 : 1;
  pen.fillStyle = isHollow ? ink.ground : isInside ? ink.plate : colour;
  outline(pen, shape);
  pen.fill();
  if (isHollow || isInside) {
    dip(pen, { colour: isHollow || isChosen ? colour : "#46608f", width: isChosen ? 1.5 : 1, dash: isHollow ? [3, 2] : [] });
    pen.stroke();
  }
  if (!shape.text) return;
  pen.save();
  pen.translate(shape.x, shape.y + (isInside ? 0 : shape.h + 9));
  if (shape.text === "upright") pen.rotate(-Math.PI / 2);
  pen.font = font(shape.text === "upright" && shape.w < 14 ? 9.5 : 11);
  pen.textAlign = "center";
  pen.textBaseline = "middle";
  pen.fillStyle = ink.text;
  dip(pen, { colour: ink.ground, width: 3, dash: [] });
  if (!isInside) pen.strokeText(box.label, 0, 0.5);
  pen.fillText(box.label, 0, 0.5, isInside ? Math.max(shape.w, shape.h) - 6 : undefined);
  pen.restore();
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
