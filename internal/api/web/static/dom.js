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
 * patch makes parent hold those children, and keeps the elements that it can, with their focus and selected text.
 * Elements may be reused for others, so none has a listener of its own.
 * @param {Node} parent
 * @param {Node[]} children
 */
export function patch(parent, children) {
  children.forEach((child, i) => {
    const old = parent.childNodes[i];
    if (!old) parent.appendChild(child);
    else if (old.isEqualNode(child)) return;
    else if (old instanceof Element && old.cloneNode().isEqualNode(child.cloneNode())) patch(old, [...child.childNodes]);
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
 * @param {string[]} headings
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

/**
 * list shows the first items, and counts the rest.
 * @template T
 * @param {T[]} items
 * @param {number} limit
 * @param {(item: T) => Child[]} show
 */
export function list(items, limit, show) {
  const rest = items.length - limit;
  const rows = items.slice(0, limit).map((item) => el("li", {}, ...show(item)));
  return el("ul", { class: "rows" }, ...rows, rest > 0 && el("li", { class: "quiet" }, `and ${rest} more`));
}
