// The state of the manager and of the fabric, in the header and over the map.

/**
 * @import {Status, World} from "./types.js"
 * @typedef {"good" | "warning" | "bad" | "idle"} Level
 * A Verdict's notice covers the map.
 * @typedef {[level: Level, state: string, notice?: string]} Verdict
 */
import { href } from "./address.js";
import { byId, el, patch, present } from "./dom.js";
import { clock, endName, some, when } from "./format.js";
import { losses } from "./losses.js";

/**
 * @param {Verdict} verdict
 * @param {boolean} isStale says that the rest of the page may no longer be true
 */
function show([level, state, notice], isStale) {
  const pill = byId("state", HTMLElement);
  pill.dataset.level = level;
  patch(pill, [new Text(state)]);
  document.title = `weft: ${state}`;
  document.body.classList.toggle("stale", isStale);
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
export const showStatus = (status) => show(judge(status), !!status.stalled_since);

/**
 * @param {Status} status
 * @returns {Verdict}
 */
function judge(status) {
  const { state, up, alarms, last_sweep: sweep, stalled_since: stalled } = status;
  const unlinked = alarms.find(({ code }) => code === "link-down");
  const alarmed = alarms.length ? `, ${some(alarms.length, "alarm")}` : "";
  if (vacancy(status)) return ["bad", "No manager", vacancy(status)];
  if (stalled)
    return ["bad", "Manager stalled", `It has done no work since ${when(stalled)}, and what is shown is from then. Look at its log.`];
  if (unlinked) return ["bad", "Own link down", `${unlinked.text}. The state of the fabric is not known from here.`];
  if (state === "master" && up) return [alarmed ? "warning" : "good", `Subnet up${alarmed}`];
  if (state === "master") return ["bad", `Subnet not up${alarmed}`, sweep ? undefined : "The first sweep is under way."];
  if (state === "watching" || state === "standby") return judgeObserver(status, alarmed);
  if (state === "inactive") return ["idle", "Inactive", "This manager has been told to take no part."];
  return [
    alarmed ? "warning" : "idle",
    `Discovering${alarmed}`,
    alarms[0]?.text ?? "This manager is looking at the fabric, and for other managers.",
  ];
}

/**
 * @param {Status} status
 * @param {string} alarmed
 * @returns {Verdict}
 */
function judgeObserver({ state, up, alarms, managers, audit, has_view: hasView, last_sweep: look }, alarmed) {
  const role = state === "standby" ? "Standby" : "Watching";
  const master = managers.find((manager) => manager.state === "master" && !manager.is_self);
  const calm = alarmed ? "warning" : "idle";
  if (!hasView) {
    const why = `${master ? `${endName(master)} is the master. ` : ""}${alarms[0]?.text ?? "The map appears when this one has looked at the fabric."}`;
    return [calm, `${role}, fabric not seen${alarmed}`, why];
  }
  if (audit?.lost_paths) return ["bad", `${role}: ${some(audit.lost_paths, "path")} lost${alarmed}`];
  if (audit?.credit_loop === "found") return ["bad", `${role}: credit loop${alarmed}`];
  if (!master) return ["bad", `${role}: no master answers${alarmed}`];
  if (state === "standby") return [calm, `Standby: ${audit && !audit.unread_switches ? "no path lost" : "routes not audited"}${alarmed}`];
  if (!look) return [calm, `Watching, and reading the tables${alarmed}`];
  return [up ? (alarmed ? "warning" : "good") : "bad", `Watching: subnet ${up ? "" : "not "}up${alarmed}`];
}

/**
 * showChips counts the losses and the findings. A host that is off, or a port that was disabled, is no alarm.
 * @param {World} world
 */
export function showChips(world) {
  const { switches, hosts, cables, disabled } = losses(world);
  const findings = world.diagnosis?.findings ?? [];
  const has = (/** @type {string} */ severity) => findings.some((finding) => finding.severity === severity);
  /** @type {(n: number, level: Level, text: string, view?: string) => HTMLElement | false} */
  const chip = (n, level, text, view = "overview") => n > 0 && el("li", {}, el("a", { href: href({ view }), "data-level": level }, text));
  const chips = present([
    chip(
      switches.length,
      switches.every(({ drained }) => drained) ? "idle" : "bad",
      `${some(switches.length, "switch", "switches")} missing`,
    ),
    chip(cables.length, cables.some(({ to }) => to) ? "bad" : "idle", `${some(cables.length, "cable")} down`),
    chip(hosts.length, "idle", `${some(hosts.length, "host")} missing`),
    chip(disabled.length, "idle", `${some(disabled.length, "port")} disabled`),
    chip(findings.length, has("critical") ? "bad" : has("warning") ? "warning" : "idle", some(findings.length, "finding"), "doctor"),
  ]);
  patch(byId("chips", HTMLElement), chips);
}

/** @param {Date} [heard] */
const age = (heard) => (heard ? ` What is shown is from ${clock(heard.toISOString())}.` : "");

/** @param {Date} [heard] */
export const showSilent = (heard) =>
  show(["bad", "No answer", `The manager is stopped, busy or out of reach.${age(heard)} Still waiting.`], true);

/**
 * @param {unknown} error
 * @param {Date} [heard]
 */
export function showLost(error, heard) {
  const cause = error instanceof Error ? error.message : error;
  show(["bad", "Connection lost", `The manager does not answer (${cause}).${age(heard)} Trying again.`], true);
}
