// The JSON of /api/v1, as far as the page reads it. Only the type checker loads this file.

/**
 * @typedef {{node: string, name: string, port: number}} End
 * @typedef {End & {priority: number, state: string, is_self: boolean, copy?: string}} Manager
 * @typedef {{ended: string, seconds: number, mend_seconds: number, routes: string, sets: number}} Sweep
 * @typedef {{code: string, text: string, since: string, blocks: boolean}} Alarm
 * @typedef {{lost_paths: number, credit_loop: string, bandwidth: number, adaptive_switches: number, unread_switches: number}} Audit
 * @typedef {{state: string, up: boolean, started: string, managers: Manager[], reason: string, engine: string,
 *   switches: number, hosts: number, links: number, last_sweep: Sweep | null, alarms: Alarm[],
 *   has_view: boolean, audit?: Audit}} Status
 * @typedef {{guid: string, name: string, state: string, up: boolean, default: boolean, error?: string}} LocalPort
 * @typedef {{number: number, guid?: string, lid?: number, pkeys?: string[], state: string, speed?: string, peer?: End}} Port
 * @typedef {{guid: string, name: string, description: string, type: string, lid: number, port_count: number,
 *   links_up: number, drained: boolean, ports?: Port[]}} FabricNode
 * @typedef {{a: End, b: End, state: string, speed?: string, gbps?: number, slow?: boolean, expected?: string,
 *   unhealthy?: boolean, drained?: boolean, erroring?: boolean, errors?: number, load?: number, down_since?: string}} Link
 * @typedef {{pkey: string, pkey_rule: string, sl: number, sl_rule: string, mtu: number, mtu_rule: string,
 *   gbps: number, rate_rule: string}} Terms
 * @typedef {{from: End, to: End, reachable: boolean, reason?: string, slid: number, dlid: number,
 *   terms: Terms | null, hops: Link[]}} Path
 * @typedef {{guid: string, membership: string, name?: string, node?: string, present: boolean, isolated?: boolean}} Member
 * @typedef {{pkey: string, name: string, ipoib: boolean, source: string, members: Member[]}} Partition
 * @typedef {End & {totals: Record<string, number>, send_rate: number, receive_rate: number, errors: number}} Counters
 * @typedef {{id: number, time: string, kind: string, warning: boolean, text: string, ends?: End[]}} FabricEvent
 */

/**
 * What the side panel shows, and what the map then picks out.
 * @typedef {{content: Node[], focus?: import("./paint.js").Focus}} View
 */

/**
 * What views are made from.
 * @typedef {{fabric: import("./fabric.js").Fabric, status: Status, isDemo: boolean}} World
 */

export {};
