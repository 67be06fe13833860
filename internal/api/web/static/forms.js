// The forms over the side panel. Each field mirrors the part of the address that has its name.

/**
 * @import {FabricMap} from "./map.js"
 * @import {End} from "./types.js"
 */
import { amended, go } from "./address.js";
import { byId } from "./dom.js";
import { uniquePort } from "./fabric.js";
import { Suggestions } from "./search.js";

const typingMillis = 200;

/** @param {HTMLFormElement} form */
const valuesOf = (form) => Object.fromEntries([...form.querySelectorAll("input")].map((input) => [input.name, valueIn(input)]));

/** @param {HTMLInputElement} input */
const valueIn = (input) => (input.type === "checkbox" ? (input.checked ? "1" : "") : input.value.trim());

export class Forms {
  #path = byId("path", HTMLFormElement);
  #from = byId("from", HTMLInputElement);
  #to = byId("to", HTMLInputElement);
  #timer = 0;

  /**
   * @param {FabricMap} map
   * @param {() => void} onFilter is called when a filter has changed the address, which makes no step for Back
   */
  constructor(map, onFilter) {
    this.map = map;
    for (const form of document.forms) {
      form.addEventListener("submit", (event) => event.preventDefault());
      if (form === this.#path) continue;
      form.addEventListener("input", () => {
        history.replaceState(null, "", amended({ ...valuesOf(form), show: "" }));
        clearTimeout(this.#timer);
        this.#timer = setTimeout(onFilter, typingMillis);
      });
    }
    this.#path.addEventListener("submit", () => this.#trace());
    byId("swap", HTMLElement).addEventListener("click", () => {
      [this.#from.value, this.#to.value] = [this.#to.value, this.#from.value];
      this.#trace();
    });
    for (const input of [this.#from, this.#to]) new Suggestions(input, (match) => this.#fill(input, match));
  }

  /**
   * show has the form of a view, filled in from the address.
   * @param {string} view
   * @param {URLSearchParams} query
   */
  show(view, query) {
    for (const form of document.forms) {
      form.hidden = form.dataset.view !== view || !query.has(form.dataset.needs ?? "view");
      for (const input of form.hidden ? [] : form.querySelectorAll("input")) {
        const value = query.get(input.name) ?? "";
        if (input.type === "checkbox") input.checked = value !== "";
        else if (valueIn(input) !== value) input.value = value;
      }
    }
    if (!this.#path.hidden) this.#empty()?.focus();
  }

  /**
   * offer takes a host's port that was clicked as an end of the path, if one is wanted.
   * @param {End} end
   */
  offer(end) {
    const empty = !this.#path.hidden && this.#empty();
    if (empty) this.#fill(empty, end);
    return !!empty;
  }

  #empty() {
    return [this.#from, this.#to].find((input) => !input.value);
  }

  /**
   * @param {HTMLInputElement} input
   * @param {End & {vport?: {guid: string}}} end
   */
  #fill(input, end) {
    input.value = end.vport?.guid ?? uniquePort(this.map.fabric, end);
    const empty = this.#empty();
    if (empty) empty.focus();
    else this.#trace();
  }

  #trace() {
    go({ view: "path", ...Object.fromEntries(Object.entries(valuesOf(this.#path)).filter(([, value]) => value)) });
  }
}
