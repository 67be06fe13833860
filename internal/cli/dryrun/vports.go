package dryrun

import (
	"fmt"
	"slices"

	"weft/internal/cli/offline"
	"weft/internal/config"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/sim"
)

// VPort is one of the port beside which it is given.
type VPort struct {
	Index ib.VPortIndex `json:"index"`
	GUID  string        `json:"guid"`
}

// vportComparisons are in the order of the text.
var vportComparisons = []struct {
	kind  Kind
	title string
	text  func(*sim.VPortState) string
}{
	{VPortState, "States of vports", func(v *sim.VPortState) string { return v.State.String() }},
	{VPortLID, "LIDs of vports", func(v *sim.VPortState) string {
		if v.LID == 0 || v.State == ib.StateDown {
			return none
		}
		return fmt.Sprint(uint16(v.LID))
	}},
	{VPortPKeys, "P_Keys of vports", func(v *sim.VPortState) string { return pkeys(v.PKeys) }},
}

func virtualization(s side) string {
	if s.Virtual != nil && s.Virtual.Enabled {
		return "on"
	}
	return "off"
}

// compareVPorts has vport 0 only for a table of its own, as all else of it is the port's.
func (r *run) compareVPorts(before, after side, changes map[Kind][]Change) {
	if after.Virtual == nil {
		return
	}
	for _, now := range after.Virtual.VPorts {
		was := before.Virtual.VPort(now.Index)
		for _, c := range vportComparisons {
			isPorts := now.Index == 0 && (c.kind != VPortPKeys || virtualization(before) != virtualization(after) ||
				slices.Equal(was.PKeys, before.PKeys) && slices.Equal(now.PKeys, after.PKeys))
			if from, to := c.text(&was), c.text(&now); from != to && !isPorts {
				changes[c.kind] = append(changes[c.kind], Change{r.place(after.node, after.number), &VPort{now.Index, now.GUID.String()}, from, to})
			}
		}
	}
}

// noteUnseenVPorts is for what no Get shows.
func (r *run) noteUnseenVPorts(before, after []sim.NodeState) {
	var turnedOn []offline.Device
	for i := range after {
		for number := range after[i].Ports {
			if was, now := before[i].Ports[number].Virtual, after[i].Ports[number].Virtual; was != nil && now != nil && !was.Enabled && now.Enabled {
				turnedOn = append(turnedOn, r.place(&after[i], number))
			}
		}
	}
	r.unseenAt(turnedOn, "the functions of %s, which show only once virtualization is on, and whether turning it on interrupts the host", "port")
}

// warnOfIgnoredVPorts is for running guests, which stay Active under virt_enabled 0 and so show no change.
func (r *run) warnOfIgnoredVPorts(before []sim.NodeState) {
	active := 0
	for i := range before {
		for _, port := range before[i].Ports {
			for at := 0; port.Virtual != nil && at < len(port.Virtual.VPorts); at++ {
				if v := &port.Virtual.VPorts[at]; v.Index != 0 && v.State == ib.StateActive {
					active++
				}
			}
		}
	}
	if active > 0 && r.Config.Virtual.Mode == config.IgnoreVPorts {
		var faults fault.List
		faults.Add(fault.VirtualizationOff, "virt_enabled is 0, so the SA would not answer %s, and they would lose their routes; remove the option to serve them", offline.Count(active, "Active vport"))
		r.log.add(faults)
	}
}
