// How a link is drawn in each mode. No two looks of a mode differ by colour alone.

/** @import {Link} from "./types.js" */
import { el } from "./dom.js";

/**
 * Of a mode's looks, the first that fits is used. One with a mark is a fault, and is drawn over everything.
 * @typedef {{name: string, fits: (link: Link) => boolean, colour: string, width: number, dash: number[], mark?: string}} Look
 * @typedef {"state" | "errors" | "load"} Mode
 */

/**
 * @param {string} name
 * @param {Look["fits"]} fits
 * @param {string} colour
 * @param {number} width
 * @param {number[]} [dash]
 * @param {string} [mark]
 * @returns {Look}
 */
const look = (name, fits, colour, width, dash = [], mark) => ({ name, fits, colour, width, dash, mark });

const disabled = look("disabled", (l) => !!l.disabled, "#93a1b8", 1.5, [1, 4], "–");
const down = look("down", (l) => l.state === "down", "#ff6b6b", 2, [7, 5], "×");
const erroring = look("erroring", (l) => !!l.erroring, "#ff7ad9", 2, [], "!");
const unread = look("not read", (l) => !!l.unmeasured, "#56627a", 1, [2, 3]);
const active = look("active", () => true, "#5f8fd0", 1);

/** @type {Record<Mode, Look[]>} */
export const modes = {
  state: [
    disabled,
    down,
    erroring,
    look("not active", (l) => l.state !== "active", "#e8edf5", 2, [2, 4], "?"),
    look("drained", (l) => !!l.drained, "#b39dff", 2, [2, 7], "="),
    look("slow", (l) => !!l.slow, "#ffc247", 2, [10, 3, 2, 3], "↓"),
    active,
  ],
  errors: [
    disabled,
    down,
    erroring,
    look("past errors", (l) => !!l.errors, "#ffc247", 1.5, [3, 3], "·"),
    unread,
    { ...active, name: "no errors" },
  ],
  load: [
    disabled,
    down,
    look("75% or more", (l) => (l.load ?? 0) >= 0.75, "#ffd24d", 3),
    look("50–75%", (l) => (l.load ?? 0) >= 0.5, "#4fd6a8", 2),
    look("25–50%", (l) => (l.load ?? 0) >= 0.25, "#4aa3e8", 1),
    { ...unread, fits: (l) => !!l.unmeasured && !l.load },
    look("under 25%", () => true, "#53689a", 0.6),
  ],
};

/**
 * @param {Mode} mode
 * @param {Link} link
 */
export const lookOf = (mode, link) => modes[mode].find((candidate) => candidate.fits(link)) ?? active;

export const ink = {
  ground: "#0c111b",
  text: "#e8edf5",
  quiet: "#93a1b8",
  box: "#a9c1e8",
  plate: "#22314d",
  focus: "#5ff0e0",
  bad: "#ff6b6b",
};

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Pick<Look, "colour" | "mark">} style
 * @param {number} x
 * @param {number} y
 */
export function drawMark(pen, style, x, y) {
  if (!style.mark) return;
  pen.fillStyle = style.colour;
  pen.beginPath();
  pen.arc(x, y, 7, 0, 2 * Math.PI);
  pen.fill();
  pen.fillStyle = ink.ground;
  pen.font = font(12, "bold");
  pen.textAlign = "center";
  pen.textBaseline = "middle";
  pen.fillText(style.mark, x, y + 0.5);
}

/** @param {number} size */
export const font = (size, weight = "normal") => `${weight} ${size}px Inter, system-ui, sans-serif`;

/** @param {Link} link */
export function badge(link) {
  const { name } = lookOf("state", link);
  return el("span", { class: "badge", "data-look": name }, name);
}
