// The side panel, which shows what the address names.

/**
 * @import {FabricMap} from "./map.js"
 * @import {View, World} from "./types.js"
 */
import { address, go } from "./address.js";
import { Refusal } from "./api.js";
import { pulled } from "./demo.js";
import { linkView, nodeView } from "./detail.js";
import { byId, el, patch, present } from "./dom.js";
import { uniqueName } from "./fabric.js";
import { overview } from "./overview.js";
import { partitionsView } from "./partitions.js";
import { pathView } from "./path.js";
import { suggest } from "./search.js";

export class Panel {
  #content = byId("view", HTMLElement);
  #form = byId("path", HTMLFormElement);
  #fields = { from: byId("from", HTMLInputElement), to: byId("to", HTMLInputElement), pkey: byId("pkey", HTMLInputElement) };
  /** @type {string | undefined} */
  #shown;
  #turn = 0;

  /** @param {FabricMap} map */
  constructor(map) {
    this.map = map;
    const { from, to } = this.#fields;
    this.#form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#ask();
    });
    byId("swap", HTMLElement).addEventListener("click", () => {
      [from.value, to.value] = [to.value, from.value];
      this.#ask();
    });
    for (const input of [from, to]) {
      suggest(
        input,
        () => map.fabric,
        (node) => this.#fill(input, node.guid),
      );
    }
  }

  /**
   * offer takes a host that was clicked as an end of the path, if one is wanted.
   * @param {string} guid
   */
  offer(guid) {
    const empty = [this.#fields.from, this.#fields.to].find((input) => !input.value);
    if (this.#form.hidden || !empty) return false;
    this.#fill(empty, guid);
    return true;
  }

  /**
   * @param {HTMLInputElement} input
   * @param {string} guid
   */
  #fill(input, guid) {
    input.value = uniqueName(this.map.fabric, guid);
    const empty = [this.#fields.from, this.#fields.to].find((field) => !field.value);
    if (empty) empty.focus();
    else this.#ask();
  }

  #ask() {
    const filled = Object.entries(this.#fields).flatMap(([name, input]) => (input.value ? [[name, input.value.trim()]] : []));
    go({ view: "path", ...Object.fromEntries(filled) });
  }

  /** @param {World} world */
  async show(world) {
    const [turn, hash, query] = [++this.#turn, location.hash, address()];
    const view = await choose(world, query).catch((error) => {
      if (!(error instanceof Refusal)) throw error;
      return { content: present([el("p", { class: "alarm" }, error.message), pulled(world)]), focus: undefined };
    });
    if (turn !== this.#turn) return;
    patch(this.#content, view.content);
    this.map.setFocus(view.focus);
    if (hash === this.#shown) return;
    this.#shown = hash;
    this.#arrive(query);
  }

  /** @param {URLSearchParams} query */
  #arrive(query) {
    const name = query.get("view") ?? (query.size ? "detail" : "overview");
    for (const tab of document.querySelectorAll("nav a")) tab.setAttribute("aria-current", String(tab.getAttribute("data-view") === name));
    this.#form.hidden = name !== "path";
    if (name === "path") {
      for (const [field, input] of Object.entries(this.#fields)) input.value = query.get(field) ?? "";
      [this.#fields.from, this.#fields.to].find((input) => !input.value)?.focus();
    }
    // The link that was followed may have gone with the view that held it.
    if (query.size && document.activeElement === document.body) this.#content.focus({ preventScroll: true });
    this.#content.parentElement?.scrollTo(0, 0);
    this.map.reveal();
  }
}

/**
 * @param {World} world
 * @param {URLSearchParams} query
 * @returns {Promise<View>}
 */
async function choose(world, query) {
  const [view, node, link] = [query.get("view"), query.get("node"), query.get("link")];
  if (!world.status.has_view) return overview(world);
  if (view === "path") return pathView(world, query);
  if (view === "partitions") return partitionsView(query.get("pkey"));
  if (node) return nodeView(world, node);
  return link ? linkView(world, link) : overview(world);
}
