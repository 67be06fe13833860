// Drawing. The weave of healthy cables is costly and is kept as a picture; the rest is drawn over it for each frame.

/**
 * @import {Box, Cable} from "./fabric.js"
 * @import {Look, Mode} from "./looks.js"
 * @import {Hit, Scene} from "./scene.js"
 * @import {End} from "./types.js"
 * @typedef {CanvasRenderingContext2D} Pen
 * A Focus is what stands out. A host does so by its cable, as its ports may differ. Named nodes get a tag.
 * A path has the other cables that adaptive routing may choose, and the port that drops its packets.
 * @typedef {{cables: Cable[], nodes: Set<string>, named: string[], isPath?: boolean, others?: Cable[], stop?: End}} Focus
 */
import { append } from "./fabric.js";
import { outline, paintLabels } from "./labels.js";
import { drawMark, font, ink, lookOf, modes } from "./looks.js";
import { clamp } from "./scene.js";

/** More marks than this would hide the map. */
const maxMarks = 200;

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
  paintLabels(pen, scene, focus);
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
