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

// Tables fills in f's forwarding, P_Key and GUID tables. It takes from previous,
// which may be nil, what devices confirmed then and cannot have lost since,
// and reads the rest. A table that cannot be read stays unknown.
func Tables(ctx context.Context, client *smp.Client, f, previous *fabric.Fabric, faults *fault.List) error {
	if previous != nil {
		inherit(f, previous)
	}
	for id := range f.Switches {
		readMulticastTable(client, f, fabric.SwitchID(id), faults)
		readUnicast(client, f, fabric.SwitchID(id), faults)
	}
	fresh := new(fabric.Generation)
	for id, p := range f.AllPorts() {
		p.Newcomer, p.Generation = !f.InUse(id), cmp.Or(p.Generation, fresh)
		if p.IsEnd && p.Num != 0 && p.PKeys == nil && f.InUse(id) {
			readGUIDs(client, p)
		}
		if (p.IsEnd || f.FacesHost(id) || f.FiltersStranger(id)) && (p.PKeys == nil || p.UnsurePKeys != nil) && p.IsAlive() {
			readPKeys(client, f, id, faults)
		}
	}
	return client.Wait(ctx)
}

func inherit(f, previous *fabric.Fabric) {
	for id := range f.Nodes {
		node := &f.Nodes[id]
		oldID, found := previous.FindNode(node.Info.NodeGUID)
		if !found {
			continue
		}
		old := &previous.Nodes[oldID]
		if old.Info.Type != node.Info.Type || old.Info.NumPorts != node.Info.NumPorts {
			continue
		}
		// A switch that rebooted during a sweep may have been given back its LID and links, but not its tables.
		if node.Switch != fabric.NoSwitch && f.Switches[node.Switch].Info.TopLID() == 0 && previous.Switches[old.Switch].Info.TopLID() != 0 {
			continue
		}
		for portID, p := range f.PortsOf(fabric.NodeID(id)) {
			oldPort := old.Port0 + fabric.PortID(p.Num)
			end, oldEnd := &f.Ports[f.EndOf(portID)].Info, &previous.Ports[previous.EndOf(oldPort)].Info
			// A reboot takes a device's links out of service, and another manager leaves its LID behind.
			if !f.InUse(portID) || end.LID != oldEnd.LID || end.MasterSMLID != oldEnd.MasterSMLID {
				continue
			}
			was := &previous.Ports[oldPort]
			// A device that rebooted while it was being brought up has taken the later writes, and lost its tables.
			if was.Newcomer && (sawLinkChange(f, portID) || sawLinkChange(f, p.Peer)) {
				continue
			}
			p.PKeys, p.UnsurePKeys, p.FormerPKeys = was.PKeys, was.UnsurePKeys, was.FormerPKeys
			p.VLTables, p.GUIDs, p.Generation = was.VLTables, was.GUIDs, was.Generation
			if p.Num == 0 {
				if now, then := &f.Switches[node.Switch], &previous.Switches[old.Switch]; now.Info.TopLID() == then.Info.TopLID() {
					now.LFT, now.Multicast, now.Adaptive = then.LFT, then.Multicast, then.Adaptive
				}
			}
		}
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
	sw.Multicast = sw.Multicast.Edit(f.Nodes[sw.Node].Positions())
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
		ask(client, f.Ports[f.Port0(id)].Route, cell.Modifier(), block, func(err error) {
			if err != nil {
				faults.Add(fault.Unreadable, "cannot read the multicast table of %s: %v", f.Nodes[sw.Node].Name(), err)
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
		ask(client, f.Ports[f.Port0(id)].Route, uint32(b), block, func(err error) {
			if err != nil {
				faults.Add(fault.Unreadable, "cannot read the forwarding table of %s: %v", f.Nodes[sw.Node].Name(), err)
				return
			}
			copy(sw.LFT.Slice(b), block[:])
			sw.LFT.Confirm(b)
			next()
		})
	})
}

func readPKeys(client *smp.Client, f *fabric.Fabric, id fabric.PortID, faults *fault.List) {
	p := &f.Ports[id]
	keys := make([]ib.PKey, f.PKeyCap(id))
	var readFrom func(index int)
	readFrom = func(index int) {
		if index >= len(keys) {
			p.PKeys, p.UnsurePKeys = keys, nil
			return
		}
		block := new(mad.PKeyBlock)
		ask(client, p.Route, f.PKeyModifier(id, index/mad.PKeyBlockSize), block, func(err error) {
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
func readGUIDs(client *smp.Client, p *fabric.Port) {
	var table []ib.GUID
	var readNext func()
	readNext = func() {
		if len(table) >= int(p.Info.GUIDCap) {
			if table = table[:p.Info.GUIDCap]; slices.Max(table[1:]) != 0 {
				p.GUIDs = table
			}
			return
		}
		block := new(mad.GUIDBlock)
		ask(client, p.Route, uint32(len(table)/mad.GUIDBlockSize), block, func(err error) {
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
