// Finding nodes by name, GUID or LID, in a box with a list of suggestions.

/**
 * @import {Fabric} from "./fabric.js"
 * @import {FabricNode} from "./types.js"
 */
import { el } from "./dom.js";
import { byName } from "./format.js";

const maxShown = 10;

/**
 * @param {Fabric} fabric
 * @param {string} text
 */
function find(fabric, text) {
  const wanted = text.trim().toLowerCase();
  const lid = Number(wanted.replace(/^lid:/, ""));
  /** @param {FabricNode} node */
  const grade = (node) => {
    const name = node.name.toLowerCase();
    const isByGUID = wanted.length > 3 && node.guid.includes(wanted);
    return [
      // No description comes before the node that has that address.
      node.guid === wanted || node.guid === `0x${wanted}` || wanted === `lid:${node.lid}`,
      name === wanted,
      lid > 0 && node.lid === lid,
      name.startsWith(wanted),
      name.includes(wanted) || isByGUID,
      node.description.toLowerCase().includes(wanted),
    ].indexOf(true);
  };
  const found = [...fabric.nodes.values()].map((node) => ({ node, grade: grade(node) })).filter((entry) => entry.grade >= 0);
  return found.sort((a, b) => a.grade - b.grade || byName(a.node.name, b.node.name)).map((entry) => entry.node);
}

/**
 * suggest makes an input a combobox of nodes.
 * @param {HTMLInputElement} input
 * @param {() => Fabric} fabric
 * @param {(node: FabricNode) => void} choose
 */
export function suggest(input, fabric, choose) {
  const box = el("ul", { id: `${input.id}-found`, class: "found", role: "listbox", "aria-label": "Nodes", tabindex: "-1", hidden: "" });
  input.after(box);
  for (const [name, value] of Object.entries({ role: "combobox", "aria-controls": box.id, "aria-expanded": "false" }))
    input.setAttribute(name, value);
  /** @type {FabricNode[]} */
  let found = [];
  let current = 0;

  /** @param {boolean} isOpen */
  const show = (isOpen) => {
    box.hidden = !isOpen;
    input.setAttribute("aria-expanded", String(isOpen));
    input.setAttribute("aria-activedescendant", isOpen && found.length ? `${box.id}-${current}` : "");
    const options = found.slice(0, maxShown).map((node, i) => {
      const about = el("small", {}, `${node.type} · LID ${node.lid}`);
      const option = el(
        "li",
        { id: `${box.id}-${i}`, role: "option", "aria-selected": String(i === current) },
        el("bdi", {}, node.name),
        about,
      );
      option.addEventListener("click", () => take(node));
      return option;
    });
    const remark = found.length ? found.length > maxShown && `and ${found.length - maxShown} more` : "No node matches.";
    box.replaceChildren(...options, ...(remark ? [el("li", { class: "quiet", role: "presentation" }, remark)] : []));
  };
  /** @param {FabricNode} node */
  const take = (node) => {
    show(false);
    choose(node);
  };
  box.addEventListener("mousedown", (event) => event.preventDefault());
  input.addEventListener("blur", () => show(false));
  input.addEventListener("input", () => {
    [found, current] = [find(fabric(), input.value), 0];
    show(input.value.trim() !== "");
  });
  input.addEventListener("keydown", (event) => {
    const node = found[current];
    const size = Math.min(found.length, maxShown);
    if (box.hidden) return;
    if (event.key === "Escape") show(false);
    else if (event.key === "Enter" && node) take(node);
    else if (size && (event.key === "ArrowDown" || event.key === "ArrowUp")) {
      current = (current + size + (event.key === "ArrowDown" ? 1 : -1)) % size;
      show(true);
    } else return;
    event.preventDefault();
    event.stopPropagation();
  });
}
