// Elements are built from nodes and text, never from markup, so that a host's description stays text.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} [attributes]
 * @param {Child[]} children
 */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...present(children));
  return element;
}

/** @param {Child[]} children */
export function present(children) {
  return children.flatMap((child) => (child ? [typeof child === "string" ? new Text(child) : child] : []));
}

/**
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} type
 */
export function byId(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page has no ${type.name} #${id}`);
  return element;
}

/**
 * patch makes parent hold those children, and keeps the elements that it can, with their selected text.
 * Elements may be reused for others, so none has a listener of its own. The focus follows a control that moves.
 * @param {HTMLElement} parent
 * @param {Node[]} children
 */
export function patch(parent, children) {
  const focused = parent.contains(document.activeElement) ? document.activeElement : null;
  const [purpose, text] = [focused && purposeOf(focused), focused?.textContent];
  merge(parent, children);
  if (!focused || focused.isConnected) return;
  const alike = [...parent.querySelectorAll("a"), ...parent.querySelectorAll("button")].filter((other) => purposeOf(other) === purpose);
  (alike.find((other) => other.textContent === text) ?? alike[0] ?? parent).focus({ preventScroll: true });
}

/** @param {Element} control */
const purposeOf = (control) => control.getAttribute("data-key") ?? control.getAttribute("href");

/**
 * @param {Node} parent
 * @param {Node[]} children
 */
function merge(parent, children) {
  children.forEach((child, i) => {
    const old = parent.childNodes[i];
    if (!old) parent.appendChild(child);
    else if (old.isEqualNode(child)) return;
    else if (old instanceof Element && old.cloneNode().isEqualNode(child.cloneNode())) merge(old, [...child.childNodes]);
    else old.replaceWith(child);
  });
  while (parent.childNodes.length > children.length) parent.lastChild?.remove();
}

/** @param {[string, Child, string?][]} rows each a name, a value and perhaps a remark; one with no value is left out */
export function facts(rows) {
  const pairs = rows.flatMap(([name, value, remark]) =>
    value ? [el("dt", {}, name), el("dd", {}, value, remark && el("small", {}, remark))] : [],
  );
  return el("dl", {}, ...pairs);
}

/**
 * @param {Child[]} headings
 * @param {Child[][]} rows
 */
export function table(headings, rows) {
  return el(
    "table",
    {},
    el("thead", {}, el("tr", {}, ...headings.map((heading) => el("th", { scope: "col" }, heading)))),
    el("tbody", {}, ...rows.map((row) => el("tr", {}, ...row.map((cell) => el("td", {}, cell))))),
  );
}

/** @param {Child[]} children */
export const quiet = (...children) => el("p", { class: "quiet" }, ...children);
