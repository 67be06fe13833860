// The virtual ports of an adapter's port.

/** @import {Virtual, VPortName} from "./types.js" */
import { href, list } from "./address.js";
import { el } from "./dom.js";
import { dotted } from "./format.js";

/**
 * vportOf goes before the name of a port.
 * @param {VPortName | undefined} vport
 */
export const vportOf = (vport) => (vport ? `vport ${vport.index} of ` : "");

/**
 * virtualization is undefined for a port that lacks the feature.
 * @param {Virtual} port
 */
export const virtualization = (port) => (port.virtualization === "unsupported" ? undefined : port.virtualization);

/**
 * vportList sets each description apart, as a guest chooses it.
 * @param {Virtual} port
 */
export const vportList = ({ vports = [] }) =>
  list(vports, 32, ({ index, guid, description, state, lid, shares_lid: isShared, pkeys, unserved }) => [
    el(
      "div",
      { class: unserved ? "alarm" : "", "data-vport": String(index) },
      `Vport ${index} `,
      el("code", {}, guid),
      el("small", {}, dotted(state, `LID ${lid || "none"}${isShared ? " (shared)" : ""}`, pkeys.join(" "))),
      description && el("small", {}, "calls itself ", el("bdi", {}, description)),
      unserved && el("small", {}, `Not served: ${unserved}`),
    ),
    !unserved && el("a", { href: href({ view: "path", from: guid }) }, "Path"),
  ]);
