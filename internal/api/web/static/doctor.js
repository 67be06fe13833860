// The answer to "what is wrong?".

/** @import {Detail, Diagnosis, Finding, Status, View, World} from "./types.js" */
import { amended, endAnchor, linkAnchor, list, portKey } from "./address.js";
import { get, Refusal } from "./api.js";
import { el, facts, present, quiet } from "./dom.js";
import { append, pickOut } from "./fabric.js";
import { count, dotted, shorten, some, when } from "./format.js";

/**
 * diagnose has no answer for a manager that sees nothing, unless its own link is the cause.
 * @param {Status} status
 * @returns {Promise<Diagnosis | undefined>}
 */
export async function diagnose({ has_view: hasView, alarms }) {
  if (!hasView && !alarms.some(({ code }) => code === "link-down")) return undefined;
  return get("doctor").catch((error) => {
    if (!(error instanceof Refusal)) throw error;
  });
}

/**
 * keyOf stays the same while other findings come and go, and counts rise.
 * @param {Finding} finding
 */
const keyOf = ({ code, ends }) => [code, ...ends.slice(0, 1).map(portKey)].join("@");

/**
 * @param {World} world
 * @param {string | null} key the finding to open, and to pick out on the map
 * @returns {View}
 */
export function doctorView(world, key) {
  const { diagnosis, fabric } = world;
  if (!diagnosis) return { content: [quiet("Nothing is known, as this manager does not see the fabric.")] };
  const { findings, unchecked, switches, hosts, links, counters_read: counters, firmware_read: firmware } = diagnosis;
  /** @type {Map<string, Finding[]>} */
  const kinds = new Map();
  for (const finding of findings) append(kinds, finding.severity + finding.code + finding.advice, finding);
  const content = present([
    findings.length === 0 &&
      el("p", { class: "verdict" }, unchecked.length ? "Nothing is wrong in what was checked." : "Nothing is wrong."),
    ...[...kinds.values()].map((alike) => card(world, alike, key)),
    unchecked.length > 0 && el("h3", {}, "Not checked"),
    facts(unchecked.map(({ check, why }) => [check, why])),
    el("h3", {}, "Looked at"),
    facts([
      ["Fabric", dotted(some(switches, "switch", "switches"), some(hosts, "host port"), some(links, "link"))],
      ["Counters", counters && when(counters)],
      ["Firmware", firmware && when(firmware)],
    ]),
  ]);
  const ends = findings
    .filter((finding) => keyOf(finding) === key)
    .flatMap((finding) => [finding, ...finding.details].flatMap((detail) => detail.ends));
  return { content, focus: ends.length ? pickOut(fabric, ends) : undefined };
}

/**
 * card has the findings that share their advice.
 * @param {World} world
 * @param {Finding[]} alike
 * @param {string | null} key
 */
function card(world, alike, key) {
  const { code, severity = "", advice } = alike[0] ?? {};
  return el(
    "div",
    { class: "alarm finding", "data-severity": severity },
    el("small", {}, el("b", {}, severity), ` · ${dotted(code, alike.length > 1 && some(alike.length, "place"))}`),
    list(alike, 3, (finding) => [row(world, finding, keyOf(finding) === key)]),
    quiet(advice),
  );
}

/**
 * @param {World} world
 * @param {Finding} finding
 * @param {boolean} isOpen
 */
function row(world, finding, isOpen) {
  const { text, details, ends, more = 0 } = finding;
  const offer = details.length ? some(details.length + more, "detail") : ends.length > 0 && "Show";
  const toggle = { href: amended({ finding: isOpen ? "" : keyOf(finding) }), "data-key": keyOf(finding), "aria-expanded": String(isOpen) };
  return el(
    "div",
    {},
    `${shorten(text)} `,
    offer && el("a", toggle, isOpen ? "Close" : offer),
    isOpen && places(world, finding),
    isOpen && list(details, 20, (detail) => [el("div", {}, shorten(detail.text), places(world, detail))]),
    isOpen && more > 0 && quiet(`${count(more)} more are not listed.`),
  );
}

/**
 * places leads to the link, or else to the first nodes, that a sentence is about.
 * @param {World} world
 * @param {Detail} detail
 */
function places({ fabric }, { ends }) {
  const [cable, ...others] = new Set(ends.map((end) => fabric.byPort.get(portKey(end))));
  return el("small", { class: "actions" }, ...(cable && others.length === 0 ? [linkAnchor(cable.link)] : ends.slice(0, 6).map(endAnchor)));
}
