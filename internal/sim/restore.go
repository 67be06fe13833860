package sim

import (
	"bytes"
	"cmp"
	"slices"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/snapshot"
)

// Restoring says how a snapshot comes back to life.
type Restoring struct {
	// Managers has the recorded managers and their SA answer, until DismissManagers. Otherwise they have gone.
	Managers bool
	// Still answers every class but the SMPs' from the record alone, so that no counter moves, and none is made up.
	Still bool
	// MKey is the key for a port that showed one, which a file has only numbered. Zero unlocks the port. Nil keeps what was shown.
	MKey func(port ib.GUID, shown ib.MKey) ib.MKey
	// SMKey, if not nil, is the same for a manager's key.
	SMKey func(shown ib.SMKey) ib.SMKey
	// HiddenIsZero takes a protected port that showed no key to have none. Otherwise it has one that nobody knows.
	HiddenIsZero bool
}

// unknownKey stands for a hidden one.
const unknownKey ib.MKey = 0x756e6b6e6f776e21

// Restore builds a fabric whose devices have the capabilities, states and tables of a snapshot, which must not change
// afterwards. Its nodes are in the order of the devices, and programs attach by default where it was taken.
func Restore(s *snapshot.Snapshot, options Options, how Restoring) (*Network, error) {
	next := 0
	options.Customize = func(p *Profile) {
		p.takeFrom(&s.Devices[next])
		next++
	}
	n, err := New(s.Topology(), options)
	if err != nil {
		return nil, err
	}
	n.restoring, n.home = how, s.LocalPort
	for i := range n.nodes {
		n.nodes[i].record = &s.Devices[i]
	}
	for i := range n.nodes {
		nd := &n.nodes[i]
		nd.restoreIdentity()
		for j := range nd.allPorts() {
			nd.allPorts()[j].restore(&how)
		}
		nd.restoreTables()
		for j := range nd.allPorts() {
			nd.allPorts()[j].restoreVPorts()
		}
	}
	if !how.Managers {
		n.DismissManagers()
	}
	return n, nil
}

// DismissManagers ends the managers of a snapshot, as stopping their programs would. With ports, it ends only theirs.
func (n *Network) DismissManagers(ports ...ib.GUID) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for p := range n.eachPort {
		if p.recordedSM && (ports == nil || slices.Contains(ports, p.guid)) {
			if p.recordedSM = false; n.managerOf(p) == nil {
				p.info.CapMask &^= mad.CapIsSM
			}
		}
	}
}

// takeFrom makes the hardware that a reboot comes back with.
func (p *Profile) takeFrom(d *snapshot.Device) {
	node, _ := d.Identity()
	var end mad.PortInfo
	if agents := d.Agents(); len(agents) > 0 {
		end, _ = d.PortInfo(agents[0])
	}
	p.CapMask, p.CapMask2, p.PartitionCap, p.GUIDCap = end.CapMask&^mad.CapIsSM, end.CapMask2, node.PartitionCap, end.GUIDCap
	var info mad.SwitchInfo
	d.Get(0, 0, &info)
	p.LinearFDBCap, p.MulticastFDBCap, p.PartitionEnforcementCap = info.LinearFDBCap, info.MulticastFDBCap, info.PartitionEnforcementCap
	p.EnforcesInbound, p.EnforcesOutbound, p.WildcardMaps = info.InboundEnforcementCap, info.OutboundEnforcementCap, info.TakesWildcardMaps()
	// What a Down port showed is kept, garbage or not.
	p.GarbageWhenDown = false
	for number := range p.Ports {
		held, known := d.PortInfo(ib.PortNum(number))
		if !known {
			continue
		}
		var extended mad.ExtPortInfo
		d.Get(ib.PortNum(number), uint32(number), &extended)
		port := &p.Ports[number]
		port.MTUCap, port.VLCap, port.VLArbCap, port.Widths, port.FNM = held.MTUCap, held.VLCap, held.VLArbLowCap, held.WidthSupported, extended.FNM
		for speed := ib.SDR; speed <= ib.XDR; speed++ {
			bits := activeBits[speed]
			if held.SpeedSupported&bits.base != 0 && held.ExtSpeedSupported&bits.ext == bits.ext && held.Ext2SpeedSupported&bits.ext2 == bits.ext2 &&
				(speed != ib.FDR10 || extended.FDR10Supported) {
				port.Speed = speed
			}
		}
	}
}

func (nd *node) restoreIdentity() {
	info, description := nd.record.Identity()
	nd.description = string(bytes.TrimRight(description[:], "\x00"))
	info.Type, info.NumPorts = nd.identity.Type, nd.identity.NumPorts
	nd.identity = info
	if nd.record.Get(0, 0, &nd.switchInfo) {
		nd.changeCleared = !nd.switchInfo.PortStateChange
	}
}

func (p *port) restore(how *Restoring) {
	d := p.node.record
	info, known := d.PortInfo(p.number)
	if !known {
		// A link is in the state of the end that has told it.
		if p.peer != nil {
			far, _ := p.peer.node.record.PortInfo(p.peer.number)
			p.info.State, p.info.PhysState = cmp.Or(far.State, p.info.State), cmp.Or(far.PhysState, p.info.PhysState)
		}
		return
	}
	switch {
	case info.MKey != 0 && how.MKey != nil:
		if info.MKey = how.MKey(p.end().guid, info.MKey); info.MKey == 0 {
			info.MKeyProtection, info.MKeyLeasePeriod = 0, 0
		}
	case p.isEnd() && info.HidesKey() && !how.HiddenIsZero:
		info.MKey = unknownKey
	}
	p.info, p.recordedSM = info, p.isEnd() && info.CapMask.Has(mad.CapIsSM)
	var extended mad.ExtPortInfo
	if d.Get(p.number, uint32(p.number), &extended) {
		p.fdr10.supported, p.fdr10.enabled, p.fdr10.active = extended.FDR10Supported, extended.FDR10Enabled, extended.FDR10Active
	} else {
		p.fdr10.supported, p.fdr10.enabled, p.fdr10.active = false, false, false
	}
}
