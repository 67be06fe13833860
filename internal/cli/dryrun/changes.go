package dryrun

import (
	"cmp"
	"fmt"
	"slices"

	"weft/internal/ib"
	"weft/internal/sim"
)

// Kind is a kind of change.
type Kind string

// The kinds.
const (
	Retrained   Kind = "retrained"
	Activated   Kind = "activated"
	LID         Kind = "lid"
	Prefix      Kind = "prefix"
	PKeys       Kind = "pkeys"
	SwitchPKeys Kind = "switch_pkeys"
	Enforcement Kind = "enforcement"
	MKey        Kind = "mkey"
	Aliases     Kind = "aliases"
	MTU         Kind = "mtu"
	VLs         Kind = "vls"
	Speeds      Kind = "speeds"
	SLToVL      Kind = "sl2vl"
	VLArb       Kind = "vlarb"
	Timeouts    Kind = "timeouts"
	Adaptive    Kind = "adaptive_off"
	Reregister  Kind = "reregister"

	Virtualization Kind = "virtualization"
	VPortState     Kind = "vport_state"
	VPortLID       Kind = "vport_lid"
	VPortPKeys     Kind = "vport_pkeys"
)

// side is a port before or after.
type side struct {
	*sim.PortState
	node   *sim.NodeState
	number int
}

func (s side) isEnd() bool { return s.number == 0 || s.node.NodeInfo.Type != ib.Switch }

// comparison finds one kind of change. It returns no change as false.
type comparison struct {
	kind Kind
	// title and unit are for the text, in which one that is alwaysShown also appears with a count of none.
	title, unit string
	alwaysShown bool
	find        func(before, after side) (from, to string, changed bool)
}

// comparisons are in the order of the text.
var comparisons = []comparison{
	{Retrained, "Retrained", "link", true, func(before, after side) (_, _ string, _ bool) {
		return "", "", after.Bounces > before.Bounces && namesLink(after)
	}},
	{Activated, "Made Active", "link", false, func(before, after side) (from, to string, _ bool) {
		return before.Info.State.String(), after.Info.State.String(), before.Info.State != ib.StateActive && after.Info.State == ib.StateActive && namesLink(after)
	}},
	{LID, "LIDs", "port", true, onEnds(byText(lids))},
	{Prefix, "Subnet prefix", "port", false, onEnds(byText(func(s side) string { return s.Info.Prefix.String() }))},
	{PKeys, "P_Keys", "port", true, onEnds(comparePKeys)},
	{SwitchPKeys, "P_Keys on switches", "port", false, func(before, after side) (from, to string, changed bool) {
		from, to, changed = comparePKeys(before, after)
		return from, to, changed && !after.isEnd()
	}},
	{Enforcement, "P_Key enforcement", "port", false, byText(enforcement)},
	{MKey, "M_Keys", "port", true, onEnds(compareMKeys)},
	{Aliases, "Alias GUIDs", "port", false, onEnds(func(before, after side) (_, _ string, _ bool) {
		if slices.Equal(before.GUIDs, after.GUIDs) {
			return "", "", false
		}
		return fmt.Sprint(before.GUIDs[1:]), fmt.Sprint(after.GUIDs[1:]), true
	})},
	{MTU, "MTU", "port", false, byText(func(s side) string { return fmt.Sprint(s.Info.NeighborMTU.Bytes()) })},
	{VLs, "Operational VLs", "port", false, byText(func(s side) string { return fmt.Sprint(s.Info.OperationalVLs.Count()) })},
	{Speeds, "Enabled widths and speeds", "port", false, byText(func(s side) string {
		return fmt.Sprintf("widths %#x, speeds %#x, %#x and %#x", uint8(s.Info.WidthEnabled), s.Info.SpeedEnabled, s.Info.EnabledExtSpeeds(), s.Info.Ext2SpeedEnabled)
	})},
	{SLToVL, "SL to VL maps", "port", false, compareMaps},
	{VLArb, "VL arbitration", "port", false, byText(arbitration)},
	{Timeouts, "Lifetimes and thresholds", "port", false, compareTimeouts},
	{Adaptive, "Adaptive routing turned off", "switch", false, func(before, after side) (_, _ string, _ bool) {
		return "", "", after.number == 0 && before.node.Adaptive && !after.node.Adaptive
	}},
	{Virtualization, "Virtualization", "port", false, byText(virtualization)},
	{Reregister, "Told to join their groups again", "port", false, func(before, after side) (_, _ string, _ bool) {
		return "", "", after.Reregisters > before.Reregisters
	}},
}

func (r *run) compare(before, after []sim.NodeState) {
	changes := map[Kind][]Change{}
	for _, c := range comparisons {
		changes[c.kind] = []Change{}
	}
	for _, c := range vportComparisons {
		changes[c.kind] = []Change{}
	}
	for i := range after {
		for number := range after[i].Ports {
			was, now := side{&before[i].Ports[number], &before[i], number}, side{&after[i].Ports[number], &after[i], number}
			if !was.Info.IsUp() && !now.Info.IsUp() {
				continue
			}
			for _, c := range comparisons {
				if from, to, changed := c.find(was, now); changed {
					changes[c.kind] = append(changes[c.kind], Change{Device: r.place(now.node, number), From: from, To: to})
				}
			}
			r.compareVPorts(was, now, changes)
		}
	}
	r.report.Changes = changes
	r.compareMulticast(before, after)
}

// namesLink is true of one end of each link: that of the node with the lower ID, which is a host's before a switch's.
func namesLink(s side) bool {
	return s.number != 0 && cmp.Or(cmp.Compare(s.node.ID, s.Peer.Node), cmp.Compare(s.number, int(s.Peer.Port))) < 0
}

type finder = func(before, after side) (from, to string, changed bool)

func byText(text func(side) string) finder {
	return func(before, after side) (from, to string, changed bool) {
		from, to = text(before), text(after)
		return from, to, from != to
	}
}

func onEnds(find finder) finder {
	return func(before, after side) (from, to string, changed bool) {
		if !after.isEnd() {
			return "", "", false
		}
		return find(before, after)
	}
}

func (r *run) compareMulticast(before, after []sim.NodeState) {
	groups, receivers := map[ib.LID]bool{}, map[sim.Place]bool{}
	for i := range before {
		for mlid, ports := range before[i].MFT {
			groups[mlid] = true
			for _, port := range ports {
				receivers[before[i].Ports[port].Peer] = true
			}
		}
	}
	m := &r.report.Multicast
	m.Groups = len(groups)
	for i := range after {
		for number, port := range after[i].Ports {
			if after[i].NodeInfo.Type != ib.Switch && receivers[sim.Place{Node: after[i].ID, Port: ib.PortNum(number)}] {
				if m.Receivers++; port.Reregisters == 0 {
					m.Untold++
				}
			}
		}
	}
}
