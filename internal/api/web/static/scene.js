// Where everything is on the screen, for one position of the camera.

/**
 * @import {Box, Cable, Fabric} from "./fabric.js"
 * @import {Layout} from "./layout.js"
 * @typedef {{x: number, y: number}} Point
 * @typedef {Point & {w: number, h: number}} Rect x and y are its centre
 * @typedef {Rect & {pitch: number, text?: "across" | "upright" | "below"}} Shape
 * @typedef {Point & {zoom: number}} Camera x and y are the point of the layout that is in the middle
 * @typedef {{box?: Box, cable?: Cable}} Hit
 */

const straight = { x: 0, y: 0 };
const letterWidth = 6.8;
const margin = { side: 22, top: 96, bottom: 64 };

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/** With tiers, zoom only widens the map, so that a path is in view from leaf to core at any zoom. */
export class Scene {
  /** @type {Map<Box, Shape>} */
  shapes = new Map();

  /**
   * @param {Fabric} fabric
   * @param {Layout} layout
   * @param {Camera} camera
   * @param {number} width
   * @param {number} height
   */
  constructor(fabric, layout, camera, width, height) {
    this.fabric = fabric;
    this.layout = layout;
    this.width = width;
    this.height = height;
    this.isTiered = layout.tiers.length > 0;
    const boxes = [...fabric.boxes.values()];
    this.slots = boxes.reduce((most, box) => Math.max(most, box.hosts.length), 1);
    this.band = this.isTiered ? Math.min(height / 6, 9 * this.slots) : 0;
    const top = this.isTiered ? margin.top + 24 : margin.top - 40;
    const tall = Math.max(1, height - top - margin.bottom - this.band - (this.isTiered ? 30 : 0));
    this.scale = { x: Math.max(1, width - 2 * margin.side) * camera.zoom, y: this.isTiered ? tall : tall * camera.zoom };
    this.origin = { x: width / 2 - camera.x * this.scale.x, y: top + tall / 2 - camera.y * this.scale.y };
    const letters = layout.tiers.map(() => 0);
    for (const box of boxes) {
      const tier = layout.spots.get(box.guid)?.tier ?? 0;
      letters[tier] = Math.max(letters[tier] ?? 0, box.label.length);
    }
    for (const box of boxes) {
      const spot = layout.spots.get(box.guid);
      if (!spot) continue;
      const pitch = spot.pitch * (this.isTiered ? this.scale.x : Math.min(this.scale.x, this.scale.y));
      const size = this.#size(pitch, 12 + letterWidth * (letters[spot.tier] ?? 0));
      this.shapes.set(box, { x: this.origin.x + spot.x * this.scale.x, y: this.origin.y + spot.y * this.scale.y, pitch, ...size });
    }
  }

  /**
   * @param {number} pitch
   * @param {number} textWidth
   * @returns {Pick<Shape, "w" | "h" | "text">}
   */
  #size(pitch, textWidth) {
    if (!this.isTiered) {
      const side = clamp(0.3 * pitch, 3, 20);
      return { w: side, h: side, text: pitch > Math.max(34, 0.7 * textWidth) ? "below" : undefined };
    }
    if (pitch >= textWidth + 4) return { w: Math.min(pitch - 4, textWidth + 24), h: 24, text: "across" };
    if (pitch >= 13) return { w: Math.min(pitch - 2, 20), h: textWidth, text: "upright" };
    return { w: Math.max(1, 0.74 * pitch), h: 16 };
  }

  /**
   * cell is the place of a cable's host: in a block under its leaf, or without tiers in a ring round it.
   * @param {Cable} cable
   * @returns {Rect | undefined}
   */
  cell({ from, slot }) {
    const box = this.shapes.get(from);
    if (!box) return undefined;
    if (!this.isTiered) {
      const angle = Math.PI / 4 + (2 * Math.PI * slot) / from.hosts.length;
      const side = Math.min(0.42 * box.w, (4.5 * box.w) / from.hosts.length);
      return { x: box.x + box.w * Math.cos(angle), y: box.y - box.w * Math.sin(angle), w: side, h: side };
    }
    const columns = clamp(Math.floor(box.pitch / 11), 1, Math.ceil(Math.sqrt(this.slots)));
    const across = Math.min(14, (0.92 * box.pitch) / columns);
    const down = Math.min(Math.max(across, 6), this.band / Math.ceil(this.slots / columns));
    return {
      x: box.x + across * ((slot % columns) - (columns - 1) / 2),
      y: box.y + box.h / 2 + 5 + down * (Math.floor(slot / columns) + 0.5),
      w: 0.78 * across,
      h: 0.78 * down,
    };
  }

  /**
   * course is a cable's line. One along a row or column is bent, to clear the boxes between its ends: bend is how far its middle moves.
   * @param {Cable} cable
   * @returns {{a: Point, b: Point, bend: Point} | undefined}
   */
  course(cable) {
    const a = this.shapes.get(cable.from);
    const b = cable.to ? this.shapes.get(cable.to) : this.cell(cable);
    if (!a || !b) return undefined;
    if (!cable.to) return { a, b, bend: straight };
    if (!this.isTiered) {
      const { pitch = 0 } = this.shapes.get(cable.from) ?? {};
      const span = Math.max(Math.abs(a.x - b.x) / this.scale.x, Math.abs(a.y - b.y) / this.scale.y);
      const steps = (span * Math.min(this.scale.x, this.scale.y)) / pitch;
      const by = steps > 1.9 ? -pitch * (0.2 + 0.25 * span) : 0;
      return { a, b, bend: { x: a.x === b.x ? by : 0, y: a.y === b.y ? by : 0 } };
    }
    /** @type {(shape: Rect, other: Rect) => Point} */
    const edge = (shape, other) => ({ x: shape.x, y: shape.y + (other.y > shape.y ? shape.h : -shape.h) / 2 });
    return { a: edge(a, b), b: edge(b, a), bend: a.y === b.y ? { x: 0, y: -12 - (52 * Math.abs(a.x - b.x)) / this.scale.x } : straight };
  }

  /**
   * middle is where a cable's mark goes.
   * @param {Cable} cable
   * @returns {Point | undefined}
   */
  middle(cable) {
    const line = this.course(cable);
    if (!line || !cable.to) return line?.b;
    return { x: (line.a.x + line.b.x) / 2 + line.bend.x, y: (line.a.y + line.b.y) / 2 + line.bend.y };
  }

  /**
   * hit finds what is under the pointer: a box, a host, one of the favoured cables, or else any cable.
   * @param {Point} at
   * @param {Cable[]} favoured
   * @returns {Hit}
   */
  hit(at, favoured) {
    /** @param {Rect | undefined} r */
    const covers = (r) => r && Math.abs(at.x - r.x) <= 0.65 * r.w + 0.3 && Math.abs(at.y - r.y) <= r.h / 2 + 1.5;
    for (const [box, shape] of this.shapes) {
      if (covers(shape)) return { box };
      const cable = Math.abs(at.x - shape.x) < shape.pitch && box.hosts.find((host) => covers(this.cell(host)));
      if (cable) return { cable };
    }
    return { cable: this.#nearest(at, favoured, 7) ?? this.#nearest(at, this.fabric.cables, 3) };
  }

  /**
   * @param {Point} at
   * @param {Cable[]} cables
   * @param {number} within
   */
  #nearest(at, cables, within) {
    let best;
    let least = within;
    for (const cable of cables) {
      const line = cable.to && this.course(cable);
      if (!line) continue;
      const dx = line.b.x - line.a.x;
      const dy = line.b.y - line.a.y;
      const t = clamp(((at.x - line.a.x) * dx + (at.y - line.a.y) * dy) / (dx * dx + dy * dy || 1), 0, 1);
      const bow = 4 * t * (1 - t);
      const away = Math.hypot(line.a.x + t * dx + bow * line.bend.x - at.x, line.a.y + t * dy + bow * line.bend.y - at.y);
      if (away < least) [best, least] = [cable, away];
    }
    return best;
  }
}
