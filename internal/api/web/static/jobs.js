// The jobs that are routed for.

/** @import {Host, Job, View, World} from "./types.js" */
import { href, list } from "./address.js";
import { getOnce } from "./api.js";
import { el, facts, quiet, table } from "./dom.js";
import { pickOut } from "./fabric.js";
import { count, percent, when } from "./format.js";
import { hostRow } from "./hosts.js";

const aboutScores = "A score is the job's pace in that pattern while all jobs run it, worked out from the routes. 100% is no contention.";

/**
 * @param {World} world
 * @param {string | null} name the job to pick out on the map
 * @returns {Promise<View>}
 */
export async function jobsView(world, name) {
  /** @type {Job[]} */
  const jobs = await getOnce(world, "jobs");
  const chosen = jobs.find((job) => job.name === name);
  if (chosen) return jobView(world, chosen);
  if (jobs.length === 0)
    return { content: [quiet("No job is routed for. ", el("code", {}, "weft jobs add"), " or Slurm's prolog adds one.")] };
  const rows = jobs.map(({ name: job, hosts, routed, scores }) => [
    el("div", {}, el("a", { class: "name", href: href({ view: "jobs", job }) }, job), !routed && el("small", {}, "not routed")),
    count(hosts.length),
    ...[scores?.ring, scores?.all_to_all, scores?.halving].map((score) => (score === undefined ? "" : percent(score))),
  ]);
  return { content: [el("div", { class: "totals" }, table(["Job", "Hosts", "Ring", "All-to-all", "Halving"], rows)), quiet(aboutScores)] };
}

/**
 * @param {World} world
 * @param {Job} job
 * @returns {Promise<View>}
 */
async function jobView(world, { name, ports, absent_ports: absent, since, until, routed, reason, scores }) {
  /** @type {Host[]} */
  const all = await getOnce(world, "hosts");
  const hosts = all.filter((host) => host.ports.some(({ job }) => job === name));
  const content = [
    el("h2", {}, name),
    facts([
      ["Routed", routed ? "yes" : "no", reason],
      ["Ports", count(ports), absent ? `${count(absent)} not on the fabric` : ""],
      ["Since", when(since)],
      ["Until", when(until)],
      ["Ring", scores && percent(scores.ring)],
      ["All-to-all", scores && percent(scores.all_to_all)],
      ["Halving", scores && percent(scores.halving), aboutScores],
    ]),
    el("h3", {}, "Hosts"),
    list(hosts, 100, hostRow),
  ];
  return {
    content,
    focus: pickOut(
      world.fabric,
      hosts.flatMap((host) => host.ports.filter(({ job }) => job === name)),
    ),
  };
}
