// The map: its camera, and when to draw what.

/**
 * @import {Cable} from "./fabric.js"
 * @import {Layout} from "./layout.js"
 * @import {Mode} from "./looks.js"
 * @import {Focus} from "./paint.js"
 * @import {Camera, Hit, Point} from "./scene.js"
 */
import { Fabric } from "./fabric.js";
import { arrange } from "./layout.js";
import { ink, lookOf } from "./looks.js";
import { dip, paintRest, paintWeave } from "./paint.js";
import { clamp, Scene } from "./scene.js";

/** While the camera moves, a weave of more cables than this is stretched, and is drawn anew at rest. */
const maxLiveCables = 2500;
const restMillis = 150;
const rippleMillis = 1600;

export class FabricMap {
  fabric = new Fabric([], [], []);
  /** @type {Layout} */
  layout = { spots: new Map(), tiers: [] };
  /** @type {Camera} */
  camera = { x: 0.5, y: 0.5, zoom: 1 };
  /** @type {Mode} */
  #mode = "state";
  /** @type {Focus | undefined} */
  #focus;
  /** @type {Hit} */
  #hover = {};
  /** @type {Cable[]} */
  #faults = [];
  /** @type {{port: string, since: number}[]} */
  #ripples = [];
  #weave = document.createElement("canvas");
  /** @type {Scene | undefined} what the weave shows */
  #woven;
  #frame = 0;
  #rest = 0;

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.canvas = canvas;
    this.scene = this.#look();
    new ResizeObserver(() => this.#reweave()).observe(canvas);
  }

  /**
   * @param {Fabric} fabric
   * @param {Mode} mode
   */
  show(fabric, mode) {
    this.fabric = fabric;
    this.#mode = mode;
    this.layout = arrange(fabric, this.layout);
    this.#faults = fabric.cables.filter((cable) => lookOf(mode, cable.link).mark);
    this.#hover = {};
    this.#reweave();
  }

  /** @param {Focus | undefined} focus */
  setFocus(focus) {
    this.#focus = focus;
    this.#redraw();
  }

  /** @param {Point} [at] */
  point(at) {
    this.#hover = at ? this.scene.hit(at, [...this.#faults, ...(this.#focus?.cables ?? [])]) : {};
    this.#redraw();
    return this.#hover;
  }

  /** @param {string} port the portKey of a cable that has news */
  ripple(port) {
    if (this.#ripples.length >= 20 || matchMedia("(prefers-reduced-motion)").matches) return;
    this.#ripples.push({ port, since: performance.now() });
    this.#redraw();
  }

  /**
   * @param {number} dx
   * @param {number} dy
   */
  pan(dx, dy) {
    const { camera, scene } = this;
    this.#move({ ...camera, x: camera.x - dx / scene.scale.x, y: camera.y - dy / scene.scale.y });
  }

  /**
   * zoom leaves what is at a point of the screen where it is.
   * @param {number} factor
   * @param {Point} [at]
   */
  zoom(factor, at = { x: this.scene.width / 2, y: this.scene.height / 2 }) {
    const { camera, scene } = this;
    const finest = [...this.layout.spots.values()].reduce((least, spot) => Math.min(least, spot.pitch), 1);
    const zoom = clamp(camera.zoom * factor, 1, Math.max(2, 200 / (finest * scene.width)));
    const [x, y] = [(at.x - scene.origin.x) / scene.scale.x, (at.y - scene.origin.y) / scene.scale.y];
    this.#move({ zoom, x: x + ((camera.x - x) * camera.zoom) / zoom, y: y + ((camera.y - y) * camera.zoom) / zoom });
  }

  /**
   * zoomOnFocus keeps what is selected in the middle: of several nodes, the one that is nearest to it.
   * @param {number} factor
   */
  zoomOnFocus(factor) {
    const { x, y } = this.camera;
    const away = (/** @type {Point} */ spot) => Math.hypot(spot.x - x, this.scene.isTiered ? 0 : spot.y - y);
    const [spot] = this.#chosen()
      .flatMap((box) => this.layout.spots.get(box.guid) ?? [])
      .sort((a, b) => away(a) - away(b));
    this.zoom(factor);
    if (spot) this.#move({ x: spot.x, y: spot.y, zoom: this.camera.zoom });
  }

  #chosen() {
    const { named = [], cables = [] } = this.#focus ?? {};
    const boxOf = (/** @type {string} */ guid) => this.fabric.boxes.get(guid) ?? cables.find(({ host }) => host?.node === guid)?.from ?? [];
    return named.length ? named.flatMap(boxOf) : cables.map((cable) => cable.from);
  }

  fit() {
    this.#move({ x: 0.5, y: 0.5, zoom: 1 });
  }

  /** reveal moves the camera, if it must, to show the nodes of the focus. */
  reveal() {
    const boxes = this.#chosen();
    const { shapes, width, height } = this.scene;
    const isSeen = (/** @type {Point | undefined} */ p) => !p || (p.x > 0 && p.x < width && p.y > 0 && p.y < height);
    if (boxes.every((box) => isSeen(shapes.get(box)))) return;
    const spots = boxes.flatMap((box) => this.layout.spots.get(box.guid) ?? []);
    const [xs, ys] = [spots.map((spot) => spot.x), spots.map((spot) => spot.y)];
    const [left, right, top, bottom] = [Math.min(...xs), Math.max(...xs), Math.min(...ys), Math.max(...ys)];
    const span = Math.max(right - left, this.scene.isTiered ? 0 : bottom - top);
    this.#move({ x: (left + right) / 2, y: (top + bottom) / 2, zoom: clamp(0.85 / span, 1, this.camera.zoom) });
  }

  /** @param {Camera} camera */
  #move({ x, y, zoom }) {
    const edge = 0.5 / zoom;
    this.camera = { zoom, x: clamp(x, edge, 1 - edge), y: this.scene.isTiered ? 0.5 : clamp(y, edge, 1 - edge) };
    this.#hover = {};
    if (this.fabric.cables.length <= maxLiveCables) {
      this.#reweave();
      return;
    }
    this.scene = this.#look();
    this.#redraw();
    clearTimeout(this.#rest);
    this.#rest = setTimeout(() => this.#reweave(), restMillis);
  }

  #look() {
    return new Scene(this.fabric, this.layout, this.camera, this.canvas.clientWidth, this.canvas.clientHeight);
  }

  #reweave() {
    this.scene = this.#look();
    this.#woven = undefined;
    this.#redraw();
  }

  #redraw() {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      if (this.scene.width && this.scene.height) this.#draw();
    });
  }

  #draw() {
    const { scene } = this;
    if (!this.#woven) {
      paintWeave(blank(this.#weave, scene), scene, this.#mode);
      this.#woven = scene;
    }
    const pen = blank(this.canvas, scene);
    const { origin, scale } = this.#woven;
    const [kx, ky] = [scene.scale.x / scale.x, scene.scale.y / scale.y];
    pen.globalAlpha = this.#focus ? 0.5 : 1;
    pen.drawImage(this.#weave, scene.origin.x - kx * origin.x, scene.origin.y - ky * origin.y, kx * scene.width, ky * scene.height);
    paintRest(pen, scene, this.#mode, this.#faults, this.#focus, this.#hover);
    this.#drawRipples(pen);
  }

  /** @param {CanvasRenderingContext2D} pen */
  #drawRipples(pen) {
    const now = performance.now();
    this.#ripples = this.#ripples.filter(({ since }) => now - since < rippleMillis);
    dip(pen, { colour: ink.text, width: 2, dash: [] });
    for (const { port, since } of this.#ripples) {
      const cable = this.fabric.byPort.get(port);
      const at = cable && this.scene.middle(cable);
      if (!at) continue;
      const age = (now - since) / rippleMillis;
      pen.globalAlpha = 1 - age;
      pen.beginPath();
      pen.arc(at.x, at.y, 8 + 44 * age, 0, 2 * Math.PI);
      pen.stroke();
    }
    if (this.#ripples.length) this.#redraw();
  }
}

/**
 * blank clears a canvas, and gives it the screen's own pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {{width: number, height: number}} size
 */
export function blank(canvas, { width, height }) {
  const [across, down] = [Math.round(width * devicePixelRatio), Math.round(height * devicePixelRatio)];
  if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
  const pen = canvas.getContext("2d");
  if (!pen) throw new Error("this browser cannot draw on a canvas");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.globalAlpha = 1;
  pen.clearRect(0, 0, width + 1, height + 1);
  return pen;
}
