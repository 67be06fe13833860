// A box with a list of suggestions. The manager finds them, so a name means here what it does in a command.

/** @import {Match, Matches} from "./types.js" */
import { get } from "./api.js";
import { el } from "./dom.js";
import { count, dotted } from "./format.js";

/** Suggestions makes an input a combobox of nodes and ports. */
export class Suggestions {
  /** @type {Match[]} */
  #found = [];
  #remark = "";
  #current = 0;
  #isOpen = false;
  /** @type {Promise<void> | undefined} */
  #asking;

  /**
   * @param {HTMLInputElement} input
   * @param {(match: Match) => void} choose
   */
  constructor(input, choose) {
    this.input = input;
    this.choose = choose;
    this.box = el("ul", { id: `${input.id}-found`, class: "found", role: "listbox", "aria-label": "Nodes", tabindex: "-1" });
    input.after(this.box);
    input.setAttribute("role", "combobox");
    input.setAttribute("aria-controls", this.box.id);
    this.#show(false);
    this.box.addEventListener("mousedown", (event) => event.preventDefault());
    input.addEventListener("blur", () => this.#show(false));
    input.addEventListener("keydown", (event) => this.#press(event));
    input.addEventListener("input", () => {
      [this.#current, this.#isOpen] = [0, true];
      this.#asking ??= this.#ask().finally(() => {
        this.#asking = undefined;
      });
    });
  }

  /** ask has one question out at a time, until its answer is for what has been typed. */
  async #ask() {
    for (let q = ""; q !== this.input.value.trim(); ) {
      q = this.input.value.trim();
      try {
        /** @type {Matches} */
        const { best, more } = q ? await get("search", { q }) : { best: [], more: 0 };
        [this.#found, this.#remark] = [best, more ? `and ${count(more)} more` : best.length ? "" : "No node matches."];
      } catch (error) {
        [this.#found, this.#remark] = [[], error instanceof Error ? error.message : String(error)];
      }
    }
    this.#show(this.#isOpen && this.input.value.trim() !== "");
  }

  /** @param {boolean} isOpen */
  #show(isOpen) {
    const { input, box } = this;
    this.#isOpen = isOpen;
    box.hidden = !isOpen;
    input.setAttribute("aria-expanded", String(isOpen));
    input.setAttribute("aria-activedescendant", isOpen && this.#found.length ? `${box.id}-${this.#current}` : "");
    // A click would be lost if its option were replaced while the list closes.
    if (!isOpen) return;
    const options = this.#found.map((match, i) => {
      const about = el(
        "small",
        {},
        dotted(
          match.type,
          match.port && `port ${match.port}`,
          match.vport && `vport ${match.vport.index}`,
          match.lid && `LID ${match.lid}`,
        ),
      );
      const option = el(
        "li",
        { id: `${box.id}-${i}`, role: "option", "aria-selected": String(i === this.#current) },
        el("bdi", {}, match.name),
        about,
      );
      option.addEventListener("click", () => this.#take(match));
      return option;
    });
    box.replaceChildren(...options, ...(this.#remark ? [el("li", { class: "quiet", role: "presentation" }, this.#remark)] : []));
    options[this.#current]?.scrollIntoView({ block: "nearest" });
  }

  /** @param {Match} match */
  #take(match) {
    this.#show(false);
    this.choose(match);
  }

  /** @param {KeyboardEvent} event */
  async #press(event) {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0, Escape: 0 }[event.key];
    if (!this.#isOpen || step === undefined || event.isComposing) return;
    event.preventDefault();
    event.stopPropagation();
    if (event.key === "Escape") return this.#show(false);
    // Keys may come faster than answers.
    await this.#asking;
    const size = this.#found.length;
    this.#current = size && (this.#current + size + step) % size;
    const match = this.#found[this.#current];
    if (step) this.#show(this.#isOpen);
    else if (match) this.#take(match);
    else this.input.form?.requestSubmit();
  }
}
