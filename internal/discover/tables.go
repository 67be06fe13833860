package discover

import (
	"cmp"
	"context"
	"slices"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/smp"
)

// Tables fills in the forwarding, P_Key and GUID tables of a scope. It takes from previous,
// which may be nil, what devices confirmed then and cannot have lost since,
// and reads the rest. A table that cannot be read stays unknown.
func Tables(ctx context.Context, client *smp.Client, f, previous *fabric.Fabric, scope fabric.Scope, rediscovered bool, faults *fault.List) error {
	since := f.Epoch
	if rediscovered {
		f.Epoch++
	}
	fresh := new(fabric.Generation)
	for id, p := range f.PortsIn(scope) {
		inherit(f, previous, id, since)
		if p.IsEnd {
			p.Generation = cmp.Or(p.Generation, fresh)
		}
		// A mark of an earlier epoch stays, so that its page can stay shared.
		if !f.InUse(id) && p.IsAlive() && (p.IsEnd || p.Num != 0) {
			p.Newcomer = f.Epoch
		} else if p.Newcomer == f.Epoch {
			p.Newcomer = 0
		}
		if p.IsEnd && p.Num == 0 {
			readMulticastTable(client, f, f.NodeOf(id).Switch, faults)
			readUnicast(client, f, f.NodeOf(id).Switch, faults)
		}
		if p.IsEnd && p.Num != 0 && p.PKeys == nil && f.InUse(id) {
			readGUIDs(client, f.Route(id), p)
		}
		if (p.IsEnd || f.FacesHost(id) || f.FiltersStranger(id)) && (p.PKeys == nil || p.UnsurePKeys() != nil) && p.IsAlive() {
			readPKeys(client, f, id, faults)
		}
	}
	return client.Wait(ctx)
}

// inherit gives a port, and with port 0 its switch, the tables that it cannot have lost, and no others.
func inherit(f, previous *fabric.Fabric, id fabric.PortID, epoch fabric.Epoch) {
	p, was, then := f.Port(id), &fabric.Port{}, &fabric.Switch{}
	old := unchangedSince(f, previous, id, epoch)
	if old != fabric.NoPort {
		was = previous.Port(old)
	}
	p.InheritTables(was)
	if p.Num != 0 || !f.OnSwitch(id) {
		return
	}
	now := &f.Switches[f.NodeOf(id).Switch]
	if old != fabric.NoPort && now.Info.TopLID() == previous.Switches[previous.NodeOf(old).Switch].Info.TopLID() {
		then = &previous.Switches[previous.NodeOf(old).Switch]
	}
	now.LFT, now.Multicast, now.Adaptive = then.LFT, then.Multicast, then.Adaptive
}

// unchangedSince is what a port was in previous, or NoPort if it may have been reset since, or set up by another manager.
func unchangedSince(f, previous *fabric.Fabric, id fabric.PortID, epoch fabric.Epoch) fabric.PortID {
	// A reboot takes a device's links out of service.
	if previous == nil || !f.InUse(id) {
		return fabric.NoPort
	}
	node, p := f.NodeOf(id), f.Port(id)
	old := previous.FindPort(node.Info.NodeGUID, p.Num)
	if old == fabric.NoPort || previous.NodeOf(old).Info.Type != node.Info.Type || previous.NodeOf(old).Info.NumPorts != node.Info.NumPorts {
		return fabric.NoPort
	}
	switch end, oldEnd := &f.Port(f.EndOf(id)).Info, &previous.Port(previous.EndOf(old)).Info; {
	// Another manager leaves its LID behind.
	case end.LID != oldEnd.LID || end.MasterSMLID != oldEnd.MasterSMLID,
		// A switch that rebooted during a sweep may have been given back its LID and links, but not its tables.
		node.Switch != fabric.NoSwitch && f.Switches[node.Switch].Info.TopLID() == 0 && previous.Switches[previous.NodeOf(old).Switch].Info.TopLID() != 0,
		// A device that rebooted while it was being brought up has taken the later writes, and lost its tables.
		previous.Port(old).Newcomer == epoch && (sawLinkChange(f, id) || sawLinkChange(f, p.Peer)):
		return fabric.NoPort
	default:
		return old
	}
}

// sawLinkChange reports whether a port is on a switch that has flagged a change of any link.
func sawLinkChange(f *fabric.Fabric, id fabric.PortID) bool {
	return id != fabric.NoPort && f.OnSwitch(id) && f.Switches[f.NodeOf(id).Switch].Info.PortStateChange
}

// readMulticastTable reads what may be forwarding packets and is not known. It
// comes before readLinearTable, as the two tables are inherited together.
func readMulticastTable(client *smp.Client, f *fabric.Fabric, id fabric.SwitchID, faults *fault.List) {
	sw := &f.Switches[id]
	inherited := len(sw.LFT.Entries) > 0
	if !inherited {
		sw.Multicast = fabric.MFT{}
	}
	sw.Multicast = sw.Multicast.Edit(f.Node(sw.Node).Positions())
	blocks := f.ForwardingBlocks(id)
	// A switch that no manager has routed has an empty table. In another's, any MLID may be in use.
	if !inherited && !f.HasMulticastTop(id) && sw.Info.TopLID() != 0 {
		blocks = sw.MulticastBlocks()
	}
	sw.Multicast.Extend(blocks)
	var unknown []fabric.MulticastCell
	for cell := range sw.Multicast.Cells(blocks) {
		if sw.Multicast.Cell(cell) == nil {
			unknown = append(unknown, cell)
		}
	}
	smp.Stream(unknown, func(cell fabric.MulticastCell, next func()) {
		block := new(mad.MulticastBlock)
		ask(client, f.Switches[id].Route, cell.Modifier(), block, func(err error) {
			if err != nil {
				faults.Add(fault.Unreadable, "cannot read the multicast table of %s: %v", f.Node(sw.Node).Name(), err)
				return
			}
			sw.Multicast.Record(cell, block)
			next()
		})
	})
}

func readLinearTable(client *smp.Client, f *fabric.Fabric, id fabric.SwitchID, faults *fault.List) {
	sw := &f.Switches[id]
	if sw.Info.TopLID() == 0 {
		sw.LFT = fabric.LFT{}
		return
	}
	size := int(sw.Info.TopLID()) + 1
	if len(sw.LFT.Entries) == size && len(sw.LFT.Unknown()) == 0 {
		return
	}
	// The old entries are shared, so the blocks are read into a copy.
	entries := make([]ib.PortNum, size)
	copy(entries, sw.LFT.Entries)
	sw.LFT = sw.LFT.Toward(entries)
	smp.Stream(sw.LFT.Unknown(), func(b fabric.Block, next func()) {
		block := new(mad.LinearBlock)
		ask(client, f.Switches[id].Route, uint32(b), block, func(err error) {
			if err != nil {
				faults.Add(fault.Unreadable, "cannot read the forwarding table of %s: %v", f.Node(sw.Node).Name(), err)
				return
			}
			copy(sw.LFT.Slice(b), block[:])
			sw.LFT.Confirm(b)
			next()
		})
	})
}

func readPKeys(client *smp.Client, f *fabric.Fabric, id fabric.PortID, faults *fault.List) {
	p := f.Port(id)
	keys := make([]ib.PKey, f.PKeyCap(id))
	var readFrom func(index int)
	readFrom = func(index int) {
		if index >= len(keys) {
			p.SetPKeys(keys, nil)
			return
		}
		block := new(mad.PKeyBlock)
		ask(client, f.Route(id), f.PKeyModifier(id, index/mad.PKeyBlockSize), block, func(err error) {
			if err != nil {
				faults.Add(fault.Unreadable, "cannot read the P_Key table of %s: %v", f.PortName(id), err)
				return
			}
			readFrom(index + copy(keys[index:], block[:]))
		})
	}
	readFrom(0)
}

// readGUIDs finds the aliases that an earlier manager gave a port. One that will not tell counts as having none.
func readGUIDs(client *smp.Client, route mad.Route, p *fabric.Port) {
	var table []ib.GUID
	var readNext func()
	readNext = func() {
		if len(table) >= int(p.Info.GUIDCap) {
			if table = table[:p.Info.GUIDCap]; slices.Max(table[1:]) != 0 {
				p.SetGUIDs(table)
			}
			return
		}
		block := new(mad.GUIDBlock)
		ask(client, route, uint32(len(table)/mad.GUIDBlockSize), block, func(err error) {
			if err == nil {
				table = append(table, block[:]...)
				readNext()
			}
		})
	}
	if p.Info.GUIDCap > 1 {
		readNext()
	}
}
