// The layout of a fabric without tiers: distance on the map follows distance in hops.

/**
 * @import {Box} from "./fabric.js"
 * @import {Spot} from "./layout.js"
 * @typedef {{box: Box, x: number, y: number}} Point
 */
import { distances } from "./fabric.js";

const rounds = 40;
const maxPivots = 150;

/** @param {Box[]} boxes */
export function spread(boxes) {
  // The same fabric gets the same map every time.
  let seed = 1;
  const random = () => {
    seed = (seed * 48271) % 2147483647;
    return seed / 2147483647;
  };
  const points = new Map(boxes.map((box) => [box, { box, x: random(), y: random() }]));
  const stride = Math.ceil(boxes.length / maxPivots);
  /** @type {{a: Point, b: Point, hops: number, order: number}[]} */
  const springs = [];
  for (const [i, a] of [...points.values()].entries()) {
    const reach = i % stride === 0 ? distances([a.box]) : new Map([...a.box.peers].map((peer) => [peer, 1]));
    for (const [box, hops] of reach) {
      const b = points.get(box);
      if (b && hops) springs.push({ a, b, hops, order: random() });
    }
  }
  springs.sort((p, q) => p.order - q.order);
  const widest = springs.reduce((most, spring) => Math.max(most, spring.hops), 1);
  for (let round = 0; round < rounds; round++) {
    const step = widest ** 2 * (0.02 / widest ** 2) ** (round / (rounds - 1));
    for (const { a, b, hops } of springs) relax(a, b, hops, Math.min(1, step / hops ** 2));
  }
  return snap([...points.values()]);
}

/**
 * relax moves two points a share of the way to their proper distance.
 * @param {Point} a
 * @param {Point} b
 * @param {number} length
 * @param {number} share
 */
function relax(a, b, length, share) {
  const dx = a.x - b.x;
  const dy = a.y - b.y;
  const now = Math.sqrt(dx * dx + dy * dy) || 1e-6;
  const move = (share * (now - length)) / (2 * now);
  a.x -= move * dx;
  a.y -= move * dy;
  b.x += move * dx;
  b.y += move * dy;
}

/**
 * snap gives each point the nearest free cell of a grid, so that no box hides another.
 * @param {Point[]} points
 */
function snap(points) {
  const side = Math.ceil(2 * Math.sqrt(points.length));
  /** @param {number[]} values */
  const scale = (values) => {
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return (/** @type {number} */ value) => ((value - low) / (high - low || 1)) * (side - 1);
  };
  const [column, row] = [scale(points.map((p) => p.x)), scale(points.map((p) => p.y))];
  const free = new Set(Array(side * side).keys());
  /** @type {Map<string, Spot>} */
  const spots = new Map();
  for (const point of points) {
    const [x, y] = [column(point.x), row(point.y)];
    let [best, least] = [0, Infinity];
    for (const cell of free) {
      const away = ((cell % side) - x) ** 2 + (Math.floor(cell / side) - y) ** 2;
      if (away < least) [best, least] = [cell, away];
    }
    free.delete(best);
    spots.set(point.box.guid, { x: ((best % side) + 0.5) / side, y: (Math.floor(best / side) + 0.5) / side, pitch: 1 / side, tier: 0 });
  }
  return spots;
}
