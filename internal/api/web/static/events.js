// The answer to "what changed?".

/** @import {FabricEvent} from "./types.js" */
import { href, portKey } from "./address.js";
import { get } from "./api.js";
import { byId, el } from "./dom.js";
import { clock, moment } from "./format.js";

const maxShown = 200;

export class EventLog {
  #list = byId("events", HTMLElement);
  /** @type {EventSource | undefined} */
  #stream;
  #run = "";

  /**
   * @param {(event: FabricEvent) => void} onEvent is told of those that happen from now on
   * @param {() => void} onTrouble
   */
  constructor(onEvent, onTrouble) {
    this.onEvent = onEvent;
    this.onTrouble = onTrouble;
  }

  /**
   * follow opens the stream if it is not open, and says whether it had to. Events are numbered anew in each run of a manager.
   * @param {string} run
   */
  async follow(run) {
    if (this.#stream && run === this.#run) return false;
    this.#close();
    /** @type {FabricEvent[]} */
    const past = await get("events");
    this.#list.replaceChildren(...past.slice(-maxShown).reverse().map(row));
    this.#run = run;
    this.#stream = new EventSource(`api/v1/events/stream?after=${past.at(-1)?.id ?? 0}`);
    this.#stream.addEventListener("message", ({ data }) => this.#add(JSON.parse(data)));
    this.#stream.addEventListener("error", () => {
      this.#close();
      this.onTrouble();
    });
    return true;
  }

  #close() {
    this.#stream?.close();
    this.#stream = undefined;
  }

  /** @param {FabricEvent} event */
  #add(event) {
    this.#list.prepend(row(event));
    if (this.#list.childElementCount > maxShown) this.#list.lastChild?.remove();
    this.onEvent(event);
  }
}

/** @param {FabricEvent} event */
function row({ time, text, warning, kind, ends }) {
  const end = ends?.[0];
  const target = end && href(end.port ? { link: portKey(end) } : { node: end.node });
  return el(
    "li",
    { class: warning ? "warning" : "", "data-kind": kind },
    el("time", { datetime: time, title: moment(time) }, clock(time)),
    target ? el("a", { href: target }, text) : el("span", {}, text),
  );
}
