// The state of the manager, in the header and over the map.

/** @import {Status} from "./types.js" */
import { byId, el, patch } from "./dom.js";
import { clock, endName } from "./format.js";

/**
 * @param {"good" | "warning" | "bad" | "idle"} level
 * @param {string} state
 * @param {string} [notice]
 */
function show(level, state, notice) {
  const pill = byId("state", HTMLElement);
  pill.dataset.level = level;
  patch(pill, [new Text(state)]);
  document.title = `weft: ${state}`;
  const cover = byId("notice", HTMLElement);
  cover.hidden = !notice;
  patch(cover, notice ? [el("div", {}, el("h2", {}, state), el("p", {}, notice))] : []);
}

/**
 * vacancy says why there is no manager, if there is none.
 * @param {Status} status
 */
export function vacancy({ state, alarms }) {
  return alarms.find(({ code }) => state === "failed" || code === "no-port")?.text;
}

/** @param {Status} status */
export function showStatus(status) {
  const { state, up, alarms, managers, last_sweep: sweep, has_view: hasView } = status;
  const master = managers.find((manager) => manager.state === "master" && !manager.is_self);
  const alarmed = alarms.length ? `, ${alarms.length} ${alarms.length === 1 ? "alarm" : "alarms"}` : "";
  if (vacancy(status)) show("bad", "No manager", vacancy(status));
  else if (state === "master" && up) show(alarmed ? "warning" : "good", `Subnet up${alarmed}`);
  else if (state === "master") show("bad", `Subnet not up${alarmed}`, sweep ? undefined : "The first sweep is under way.");
  else if (state === "watching" && !hasView) show(alarmed ? "bad" : "idle", "Nothing seen", alarms[0]?.text ?? "The first look is under way.");
  else if (state === "watching" && !sweep) show("idle", `Watching, and reading the tables${alarmed}`);
  else if (state === "watching") show(up ? (alarmed ? "warning" : "good") : "bad", `Watching: subnet ${up ? "" : "not "}up${alarmed}`);
  else if (state === "standby" && hasView) show(alarmed ? "warning" : "idle", `Standby${alarmed}`);
  else if (state === "standby") {
    show("idle", "Standby", `${master ? endName(master) : "Another manager"} is the master. The map appears when this one has looked at the fabric.`);
  } else if (state === "inactive") show("idle", "Inactive", "This manager has been told to take no part.");
  else show("idle", "Discovering", "This manager is looking at the fabric, and for other managers.");
}

/**
 * @param {unknown} error
 * @param {Date} [heard]
 */
export function showLost(error, heard) {
  const age = heard ? ` What is shown is from ${clock(heard.toISOString())}.` : "";
  show("bad", "Connection lost", `The manager does not answer (${error instanceof Error ? error.message : error}).${age} Trying again.`);
}
