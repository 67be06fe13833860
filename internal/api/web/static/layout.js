// Where each box goes, in a unit square. Cables that are down count, so that a fault moves nothing.

/** @import {Box, Fabric} from "./fabric.js" */
import { distances } from "./fabric.js";
import { byName } from "./format.js";
import { grid } from "./grid.js";
import { spread } from "./spread.js";

/**
 * A Spot's pitch is the width that it has to itself.
 * @typedef {{x: number, y: number, pitch: number, tier: number}} Spot
 * A Layout has the number of boxes in each tier from the leaves up, or no tiers.
 * @typedef {{spots: Map<string, Spot>, tiers: number[]}} Layout
 */

/**
 * arrange keeps the layout that there was, if it has a place for every box.
 * @param {Fabric} fabric
 * @param {Layout} before
 * @returns {Layout}
 */
export function arrange(fabric, before) {
  const boxes = [...fabric.boxes.values()];
  if (boxes.every((box) => before.spots.has(box.guid))) return before;
  boxes.sort((a, b) => byName(a.name, b.name) || byName(a.guid, b.guid));
  const tiers = rank(boxes);
  return tiers ? stack(boxes, tiers) : { spots: grid(boxes) ?? spread(boxes), tiers: [] };
}

const maxTiers = 6;

/**
 * rank finds each box's tier, unless the fabric has none.
 * @param {Box[]} boxes
 */
function rank(boxes) {
  // A spine with a management host or two is no leaf.
  const leaves = boxes.filter((box) => box.hosts.length > 0 && [...box.peers].every((p) => p.hosts.length <= 2 * box.hosts.length));
  const first = distances(leaves);
  const empty = boxes.filter((box) => first.get(box) === 2 && leaves.some((leaf) => isAlike(box, leaf)));
  const tiers = distances([...leaves, ...empty]);
  fold(tiers);
  let [all, level] = [0, 0];
  for (const box of boxes) {
    if (!tiers.has(box)) tiers.set(box, 0);
    all += box.peers.size;
    if (tiers.get(box) === 0) level += [...box.peers].filter((peer) => !tiers.get(peer)).length;
  }
  return level <= all / 5 && [...tiers.values()].every((tier) => tier < maxTiers) ? tiers : undefined;
}

/**
 * fold brings down a thin branch without hosts, which would otherwise stand above the cores.
 * @param {Map<Box, number>} tiers
 */
function fold(tiers) {
  /** @param {number} tier */
  const size = (tier) => [...tiers.values()].filter((other) => other === tier).length;
  let peak = 2;
  while (size(peak + 1) > size(peak) / 8) peak++;
  for (const [box, tier] of tiers) if (tier > peak) tiers.set(box, Math.max(0, 2 * peak - tier));
}

/**
 * isAlike says that a box is cabled as a leaf is, and so is a leaf without hosts.
 * @param {Box} box
 * @param {Box} leaf
 */
function isAlike(box, leaf) {
  let shared = 0;
  for (const peer of box.peers) if (leaf.peers.has(peer)) shared++;
  return shared >= 0.75 * box.peers.size;
}

/**
 * @param {Box[]} boxes
 * @param {Map<Box, number>} tiers
 * @returns {Layout}
 */
function stack(boxes, tiers) {
  /** @param {Box} box */
  const tierOf = (box) => tiers.get(box) ?? 0;
  const top = Math.max(...tiers.values());
  const pods = components(boxes, (box, peer) => tierOf(box) + tierOf(peer) === 1, tierOf);
  const planes = components(boxes, (box, peer) => tierOf(box) > 0 && tierOf(peer) > 0, tierOf);
  const rows = Array.from({ length: top + 1 }, (_, tier) => boxes.filter((box) => tierOf(box) === tier));
  /** @type {Layout} */
  const layout = { spots: new Map(), tiers: rows.map((row) => row.length) };
  // A pod's spines stand over its leaves.
  for (const band of [rows.slice(0, 2), ...rows.slice(2).map((row) => [row])]) {
    for (const [box, spot] of align(band, band[0] === rows[0] ? pods : planes)) {
      layout.spots.set(box.guid, { ...spot, y: top ? 1 - tierOf(box) / top : 0.5, tier: tierOf(box) });
    }
  }
  return layout;
}

/**
 * align gives each group a stretch of the width, and centres its boxes of each row there.
 * @param {Box[][]} rows
 * @param {Map<Box, number>} numbers the group of each box
 */
function align(rows, numbers) {
  const order = [...new Set(rows.flat().map((box) => numbers.get(box) ?? 0))].sort((a, b) => a - b);
  const groups = order.map((number) => {
    const parts = rows.map((row) => ({ boxes: row.filter((box) => numbers.get(box) === number), of: row.length }));
    return { parts, width: Math.max(...parts.map((part) => part.boxes.length / part.of)) };
  });
  const gap = 0.1 / groups.length;
  const total = groups.reduce((sum, group) => sum + group.width + gap, 0);
  /** @type {Map<Box, {x: number, pitch: number}>} */
  const spots = new Map();
  let left = 0;
  for (const { parts, width } of groups) {
    const centre = (left + (width + gap) / 2) / total;
    for (const { boxes, of } of parts) {
      const pitch = 1 / of / total;
      for (const [i, box] of boxes.entries()) spots.set(box, { x: centre + pitch * (i - (boxes.length - 1) / 2), pitch });
    }
    left += width + gap;
  }
  return spots;
}

/**
 * components numbers the sets of boxes that some cables join, in the order of their lowest boxes.
 * @param {Box[]} boxes
 * @param {(box: Box, peer: Box) => boolean} joins
 * @param {(box: Box) => number} tierOf
 */
function components(boxes, joins, tierOf) {
  /** @type {Map<Box, number>} */
  const numbers = new Map();
  for (const [number, start] of [...boxes].sort((a, b) => tierOf(a) - tierOf(b)).entries()) {
    if (numbers.has(start)) continue;
    const found = new Set([start]);
    for (const box of found) {
      numbers.set(box, number);
      for (const peer of box.peers) if (joins(box, peer)) found.add(peer);
    }
  }
  return numbers;
}
