// The JSON of /api/v1, as far as the page reads it. Only the type checker loads this file.

/**
 * @typedef {{node: string, name: string, port: number}} End
 * @typedef {End & {priority: number, state: string, is_self: boolean, copy?: string}} Manager
 * @typedef {{ended: string, seconds: number, mend_seconds: number, routes: string, sets: number}} Sweep
 * @typedef {{code: string, text: string, since: string, blocks: boolean}} Alarm
 * @typedef {{lost_paths: number, credit_loop: string, bandwidth: number, adaptive_switches: number, unread_switches: number}} Audit
 * @typedef {{state: string, up: boolean, started: string, managers: Manager[], reason: string, engine: string,
 *   switches: number, hosts: number, links: number, last_sweep: Sweep | null, alarms: Alarm[],
 *   has_view: boolean, audit?: Audit, stalled_since?: string, counters?: CounterStatus,
 *   vports?: {active: number, ports_on: number}}} Status
 * @typedef {{index: number, guid: string}} VPortName
 * @typedef {VPortName & {description: string, state: string, lid: number, shares_lid: boolean, pkeys: string[], unserved?: string,
 *   refusals?: Refused[]}} VPort
 * @typedef {{virtualization?: string, vports?: VPort[]}} Virtual
 * @typedef {{state: string, read?: string, unread_ports: number}} CounterStatus
 * @typedef {{reason?: string, since: string}} Disabled
 * @typedef {End & {peer?: End, state: string, disabled?: Disabled}} SwitchPort
 * @typedef {{guid: string, name: string, type: string, since: string, drained: boolean, links: Link[]}} Missing
 * @typedef {End & {type: string, lid?: number, vport?: VPortName}} Match
 * @typedef {{best: Match[], more: number}} Matches
 * @typedef {{guid: string, name: string, state: string, up: boolean, default: boolean, error?: string}} LocalPort
 * @typedef {Virtual & {number: number, guid?: string, lid?: number, pkeys?: string[], state: string, speed?: string, peer?: End,
 *   subnet?: string, disabled?: Disabled}} Port
 * @typedef {{guid: string, name: string, description: string, type: string, lid: number, port_count: number,
 *   links_up: number, drained: boolean, ports?: Port[]}} FabricNode
 * @typedef {{a: End, b: End, state: string, speed?: string, gbps?: number, slow?: boolean, expected?: string,
 *   unhealthy?: boolean, drained?: boolean, erroring?: boolean, errors?: number, load?: number, down_since?: string,
 *   disabled?: Disabled, unmeasured?: boolean, stopped?: string[], group?: number[],
 *   record?: {losses: number, errors: number, last: string}}} Link
 * @typedef {{pkey: string, pkey_rule: string, sl: number, sl_rule: string, mtu: number, mtu_rule: string,
 *   gbps: number, rate_rule: string}} Terms
 * @typedef {{from: End, to: End, reachable: boolean, reason?: string, slid: number, dlid: number,
 *   terms: Terms | null, hops: Link[], dropped_at?: End, from_vport?: VPortName, to_vport?: VPortName}} Path
 * @typedef {{guid: string, membership: string, name?: string, node?: string, port?: number, present: boolean, isolated?: boolean,
 *   vport?: VPortName, unserved?: string}} Member
 * @typedef {{pkey: string, name: string, ipoib: boolean, source: string, members: Member[],
 *   flags?: {mtu?: number, gbps?: number, sl: number}}} Partition
 * @typedef {End & {totals: Record<string, number>, send_rate: number, receive_rate: number, errors: number}} Counters
 * @typedef {{id: number, time: string, kind: string, warning: boolean, text: string, ends?: End[], manager?: string}} FabricEvent
 * @typedef {{text: string, ends: End[]}} Detail
 * @typedef {Detail & {code: string, severity: string, details: Detail[], more?: number, advice: string}} Finding
 * @typedef {{findings: Finding[], unchecked: {check: string, why: string}[], switches: number, hosts: number, links: number,
 *   counters_read?: string, firmware_read?: string}} Diagnosis
 * @typedef {{kind: string, time: string, target: string, reason: string, count: number, joined?: boolean}} Refused
 * @typedef {End & Virtual & {guid?: string, lid?: number, state: string, subnet?: string, link: Link | null, job?: string,
 *   partitions: {pkey: string, name?: string, membership: string}[], refusals: Refused[]}} HostPort
 * @typedef {{name: string, ports: HostPort[], refusals_known: boolean}} Host
 * @typedef {{name: string, hosts: string[], ports: number, absent_ports: number, since: string, until: string, routed: boolean,
 *   reason?: string, scores: {ring: number, all_to_all: number, halving: number} | null}} Job
 */

/**
 * What the side panel shows, and what the map then picks out.
 * @typedef {{content: Node[], focus?: import("./paint.js").Focus}} View
 */

/**
 * What views are made from.
 * @typedef {{fabric: import("./fabric.js").Fabric, status: Status, isDemo: boolean, disabled: SwitchPort[],
 *   diagnosis?: Diagnosis}} World
 */

export {};
