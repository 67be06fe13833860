// The layout of a flat torus, mesh or HyperX whose switches are named in order.

/**
 * @import {Box} from "./fabric.js"
 * @import {Spot} from "./layout.js"
 */

/**
 * grid puts the boxes in rows, if some length of row keeps every cable in a row or a column.
 * @param {Box[]} boxes
 * @returns {Map<string, Spot> | undefined}
 */
export function grid(boxes) {
  const index = new Map(boxes.map((box, i) => [box, i]));
  const pairs = boxes.flatMap((box, i) => [...box.peers].map((peer) => ({ i, j: index.get(peer) ?? i })));
  const side = Math.sqrt(boxes.length);
  for (let columns = Math.ceil(side / 2); columns <= 2 * side; columns++) {
    const isStraight = pairs.every(({ i, j }) => i % columns === j % columns || Math.floor(i / columns) === Math.floor(j / columns));
    if (!isStraight) continue;
    const rows = Math.ceil(boxes.length / columns);
    const pitch = 1 / Math.max(rows, columns);
    return new Map(
      boxes.map((box, i) => [box.guid, { x: ((i % columns) + 0.5) / columns, y: (Math.floor(i / columns) + 0.5) / rows, pitch, tier: 0 }]),
    );
  }
  return undefined;
}
