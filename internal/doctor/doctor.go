// Package doctor turns what is known of a subnet into findings: one for each cause, the gravest first. It has no I/O or clock.
package doctor

import (
	"cmp"
	"fmt"

	"weft/internal/api"
	"weft/internal/api/inspect"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/perf"
	"weft/internal/subnet"
)

// Evidence is what there is to go by. All of it may be missing; without a Subnet, only the alarms count.
type Evidence struct {
	*inspect.Subnet
	Alarms []fault.Standing
	// Gone and Flapping are what a weft has seen that keeps running. HasHistory is false for a single look.
	Gone       []DownLink
	Flapping   []ib.NodePort
	HasHistory bool
	// Counters is the latest reading, and Earlier one before it.
	Counters *perf.Snapshot
	Earlier  *Baseline
	// Firmware is by node GUID.
	Firmware map[ib.GUID]Firmware
	// NoCounters and NoFirmware say why there are none.
	NoCounters, NoFirmware string
	// Groups are a master's multicast groups. An observer's view has the broadcast groups.
	Groups []mad.MCMemberRecord
}

// exam is one examination.
type exam struct {
	Evidence
	links int
	// holders has for each name the GUID of the one node that has it, or "" if several do.
	holders  map[string]string
	lost     map[fabric.PortID]*subnet.End
	traces   map[fabric.PortID]*trace
	tiers    tiers
	counters []*perf.Port

	findings  []*finding
	unchecked []api.Unchecked
	// causes has the finding that is about a port, and lacks the one that says that a switch should have more links.
	causes map[fabric.PortID]*finding
	lacks  map[fabric.SwitchID]*finding
	// strays has the finding of a switch's cable to its own level.
	strays map[fabric.SwitchID]*finding
	// unnamedSwitch is a finding of a switch that is not known to weft, and is missing or silent.
	unnamedSwitch *finding
	// unmanaged is the finding that there is no master, or several.
	unmanaged *finding
}

// Examine runs the checks so that causes come first, and what follows from one joins its finding.
func Examine(e Evidence) api.Diagnosis {
	x := &exam{
		Evidence: e, unchecked: []api.Unchecked{},
		causes: map[fabric.PortID]*finding{}, lacks: map[fabric.SwitchID]*finding{}, strays: map[fabric.SwitchID]*finding{},
	}
	var d api.Diagnosis
	if e.Subnet == nil {
		x.checkBlind()
	} else {
		d.Switches, d.Hosts, d.Links = e.Count()
		x.links, x.holders, x.lost, x.counters = d.Links, x.findHolders(), x.findLost(), x.findCounters()
		x.tiers, x.traces = x.newTiers(), x.findTraces()
		for _, check := range []func(){
			x.checkManagers, x.checkAlarms, x.checkLIDs, x.checkMarks, x.checkGone, x.checkTracedSwitches,
			x.checkStrays, x.checkUplinks, x.checkMachines, x.checkTraces,
			x.checkStates, x.checkVPorts, x.checkSpeeds, x.checkCounters, x.checkKeys, x.checkBroadcasts, x.checkRoutes, x.checkFirmware, x.checkPlan,
		} {
			check()
		}
	}
	d.Findings, d.Unchecked = x.ranked(), x.unchecked
	return d
}

func (x *exam) findHolders() map[string]string {
	holders := map[string]string{}
	for _, node := range x.AllNodes() {
		end := x.Names.End(node, 0)
		if _, isTaken := holders[end.Name]; isTaken {
			end.Node = ""
		}
		holders[end.Name] = end.Node
	}
	return holders
}

// whyUnread is for what is asked by LID, which takes a manager's work.
func (x *exam) whyUnread(why string) string {
	if !x.InUse(x.Local) {
		return "nothing can be asked by LID while this port is not Active"
	}
	return cmp.Or(why, "no device has been asked")
}

// skip says what was not checked.
func (x *exam) skip(check, format string, args ...any) {
	x.unchecked = append(x.unchecked, api.Unchecked{Check: check, Why: ib.Printable(fmt.Sprintf(format, args...))})
}
