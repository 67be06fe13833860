// The side panel, which shows what the address names.

/**
 * @import {Forms} from "./forms.js"
 * @import {FabricMap} from "./map.js"
 * @import {View, World} from "./types.js"
 */
import { address, amended } from "./address.js";
import { Refusal } from "./api.js";
import { pulled } from "./demo.js";
import { linkView, nodeView } from "./detail.js";
import { doctorView } from "./doctor.js";
import { byId, el, patch, present } from "./dom.js";
import { historyView } from "./history.js";
import { hostsView, hostView } from "./hosts.js";
import { jobsView } from "./jobs.js";
import { overview } from "./overview.js";
import { partitionsView } from "./partitions.js";
import { pathView } from "./path.js";

export class Panel {
  #content = byId("view", HTMLElement);
  /** @type {string | undefined} the address that is shown, and its place: the same without what only unfolds a list */
  #shown;
  #place = "";
  #turn = 0;

  /**
   * @param {FabricMap} map
   * @param {Forms} forms
   */
  constructor(map, forms) {
    this.map = map;
    this.forms = forms;
  }

  /** @param {World} world */
  async show(world) {
    const [turn, hash, query] = [++this.#turn, location.hash, address()];
    const view = await choose(world, query).catch((error) => {
      if (!(error instanceof Refusal)) throw error;
      return {
        content: present([el("p", { class: "alarm" }, error.message), query.get("view") === "path" && pulled(world)]),
        focus: undefined,
      };
    });
    if (turn !== this.#turn || hash !== location.hash) return;
    patch(this.#content, view.content);
    this.map.setFocus(view.focus);
    if (hash === this.#shown) return;
    this.#shown = hash;
    this.#arrive(query);
  }

  /** @param {URLSearchParams} query */
  #arrive(query) {
    const name = query.get("view") ?? (query.has("host") ? "hosts" : query.size ? "detail" : "overview");
    document.body.dataset.view = name;
    for (const tab of document.querySelectorAll("nav a")) tab.setAttribute("aria-current", String(tab.getAttribute("data-view") === name));
    this.forms.show(name, query);
    // The control that led here may have gone with its form.
    const focused = document.activeElement;
    if (query.size && (focused === document.body || focused?.closest("[hidden]"))) this.#content.focus({ preventScroll: true });
    const place = amended({ show: "", finding: "" });
    if (place !== this.#place) this.#content.parentElement?.scrollTo(0, 0);
    this.#place = place;
    this.map.reveal();
  }
}

/**
 * @param {World} world
 * @param {URLSearchParams} query
 * @returns {Promise<View>}
 */
async function choose(world, query) {
  const [view, node, link, host] = [query.get("view"), query.get("node"), query.get("link"), query.get("host")];
  if (view === "doctor") return doctorView(world, query.get("finding"));
  if (view === "history") return historyView(world, query);
  if (view === "hosts") return hostsView(world, query);
  if (view === "jobs") return jobsView(world, query.get("job"));
  if (view === "path") return pathView(world, query);
  if (view === "partitions") return partitionsView(world, query);
  if (!world.status.has_view) return overview(world);
  if (host) return hostView(world, host);
  if (node) return nodeView(world, node, Number(query.get("port")));
  return link ? linkView(world, link) : overview(world);
}
