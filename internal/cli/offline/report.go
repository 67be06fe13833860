package offline

import (
	"encoding/json"
	"fmt"
	"io"

	"weft/internal/fault"
	"weft/internal/ib"
)

// Report is all that a run found. Its JSON is a promise: docs/offline.md describes it.
type Report struct {
	Topology Summary `json:"topology"`
	Jobs     Jobs    `json:"jobs"`
	// Loss is nil unless something was to be lost.
	Loss     *Loss     `json:"loss,omitempty"`
	Routings []Routing `json:"routings"`
	Warnings []Warning `json:"warnings"`
	// Files are the paths of the dump files that were written.
	Files []string `json:"files"`
}

// Summary counts what was routed.
type Summary struct {
	Name             string `json:"name"`
	Switches         int    `json:"switches"`
	Hosts            int    `json:"hosts"`
	AggregationNodes int    `json:"aggregation_nodes"`
	// Cables are those between switches.
	Cables  int    `json:"switch_cables"`
	Manager Device `json:"manager"`
	// LeftOut is what the topology has besides: other pieces, and hosts that a dump has no LID for.
	LeftOut Devices `json:"left_out"`
	// SlowCables join switches, and are slower than the median such cable or the median host.
	SlowCables []SlowCable `json:"slow_cables"`
}

// SlowCable is a cable and its rate.
type SlowCable struct {
	Ends [2]Device `json:"ends"`
	Gbps float64   `json:"gbps"`
}

func (c SlowCable) String() string {
	return fmt.Sprintf("%g Gb/s from %v to %v", c.Gbps, c.Ends[0], c.Ends[1])
}

// Jobs says what the collectives were scored on.
type Jobs struct {
	// Source is "file", or else how seeded placements found their machines: by "descriptions" or by "cabling".
	Source string `json:"source"`
	// Machines counts those in a file's jobs, or those that were placed. Rails is the most that one has.
	Machines   int `json:"machines"`
	Rails      int `json:"rails"`
	Placements int `json:"placements"`
	// UnknownHosts are those of the file that the topology lacks.
	UnknownHosts []string `json:"unknown_hosts"`
}

// Collectives are the paces of jobs. 1 is that with no contention.
type Collectives struct {
	Ring     float64 `json:"ring"`
	AllToAll float64 `json:"all_to_all"`
	Halving  float64 `json:"halving"`
}

// JobScore is one job of a file, while all of them run.
type JobScore struct {
	Name     string `json:"name"`
	Machines int    `json:"machines"`
	Collectives
}

// Device is a node, or one of its ports.
type Device struct {
	Description string     `json:"description"`
	NodeGUID    string     `json:"node_guid"`
	Port        ib.PortNum `json:"port,omitempty"`
}

func (d Device) String() string {
	name := d.NodeGUID
	if d.Description != "" {
		name = fmt.Sprintf("%s (%s)", d.Description, name)
	}
	if d.Port != 0 {
		name += fmt.Sprintf(" port %d", d.Port)
	}
	return name
}

// Devices are switches, and the ports of hosts.
type Devices struct {
	Switches []Device `json:"switches"`
	Hosts    []Device `json:"hosts"`
}

// Loss is what was taken away, and who else went with it.
type Loss struct {
	Nodes  []Device    `json:"nodes"`
	Cables [][2]Device `json:"cables"`
	CutOff Devices     `json:"cut_off"`
}

// Routing is one engine's work, or a dump's tables.
type Routing struct {
	// Engine is "tables" for a dump.
	Engine string `json:"engine"`
	// GaveUp is why there are no routes. Exactly one of it and Verdict is set.
	GaveUp string `json:"gave_up,omitempty"`
	*Verdict
	// Roots are those of updn, whether named or chosen.
	Roots    []Device  `json:"roots,omitempty"`
	Warnings []Warning `json:"warnings,omitempty"`
	// Only the routing before a loss has AfterLoss, and only that after it has Change.
	AfterLoss *Routing `json:"after_loss,omitempty"`
	Change    *Change  `json:"change,omitempty"`
}

// Verdict is what the audit says of routes, and how they score.
type Verdict struct {
	HostRoutes Soundness `json:"host_routes"`
	AllRoutes  Soundness `json:"all_routes"`
	// LostPaths counts the pairs of a host and another's LID between which packets do not arrive.
	LostPaths int `json:"lost_paths"`
	Collectives
	// Jobs is nil without a file of them.
	Jobs       []JobScore `json:"jobs,omitempty"`
	Bandwidth  float64    `json:"bandwidth"`
	Load       int        `json:"load"`
	WorstShift Shift      `json:"worst_shift"`
	Hops       int        `json:"hops"`
	VLs        int        `json:"vls"`
	// Seconds is the time to make the routes and prove them. A dump has none.
	Seconds float64 `json:"seconds,omitempty"`
}

// CreditLoop is one of the problems.
const CreditLoop = "credit loop"

// Soundness has the first problem that the audit found, if there is one.
type Soundness struct {
	Sound bool `json:"sound"`
	// Problem is "unreachable", "forwarding loop" or "credit loop".
	Problem string `json:"problem,omitempty"`
	Detail  string `json:"detail,omitempty"`
}

// Shift is the most flows on one channel in the shift permutations.
type Shift struct {
	Flows int `json:"flows"`
	Tried int `json:"shifts_tried"`
	All   int `json:"shifts"`
	// HostOrder is "engine", or "cabling" if there is none but that of switches and their ports.
	HostOrder string `json:"host_order"`
}

// Change compares the routes after a loss with those before, among what is still connected.
type Change struct {
	// Repaired says that the old routes were repaired, and not made anew.
	Repaired bool `json:"repaired"`
	// BrokenRoutes start at a switch with hosts, and BrokenPaths at a host. Both lead to a host's LID.
	BrokenRoutes int `json:"broken_routes"`
	BrokenPaths  int `json:"broken_paths"`
	Entries      int `json:"entries_changed"`
	Switches     int `json:"switches_changed"`
}

// Warning has one of the codes of docs/messages.md.
type Warning struct {
	Code fault.Code `json:"code"`
	Text string     `json:"text"`
}

// WriteJSON writes the report for scripts.
func (r *Report) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(r)
}
