package judge

import (
	"slices"

	"weft/internal/ib"
	"weft/internal/mad"
)

// Replay follows a reading through the Sets that managers sent after it. It sees
// every state that the fabric passed through, which no number of readings would.
type Replay struct {
	// Fabric is changed in place: its LFTs, and each port's MasterSMLID.
	Fabric *Fabric
	// Sets counts all, and Moves the table entries that they changed.
	Sets, Moves int
	keys        map[*Port][]ib.PKey
	found       findings
}

// NewReplay starts from a reading and its tables.
func NewReplay(f *Fabric, tables []Tables) *Replay {
	r := &Replay{Fabric: f, keys: map[*Port][]ib.PKey{}}
	for _, t := range tables {
		r.keys[t.Port] = t.PKeys
	}
	const everyLID = 1 << 16
	for _, node := range f.Nodes {
		// What lies above the top stays in the capacity.
		whole := slices.Repeat([]ib.PortNum{ib.NoRoute}, everyLID)
		node.Table = whole[:copy(whole, node.Table)]
	}
	return r
}

// Disruptions lists the Sets so far that changed a LID, a port's state or a P_Key table, or left a host without a route to another.
func (r *Replay) Disruptions() []string { return r.found.all() }

// Apply takes a Set that was sent from an adapter's port.
func (r *Replay) Apply(from *Port, set *mad.SMP) {
	if r.Sets++; set.Attr == mad.AttrSMInfo {
		return
	}
	at := destination(from, set)
	if at == nil {
		r.found.add("not followed", "Set %d, of attribute %#x", r.Sets, uint16(set.Attr))
		return
	}
	switch set.Attr {
	case mad.AttrPortInfo:
		r.setPort(at.orSwitchPort(set.Modifier), set)
	case mad.AttrPKeyTable:
		r.setKeys(at.orSwitchPort(set.Modifier>>16), set)
	case mad.AttrSwitchInfo:
		var info mad.SwitchInfo
		r.decode(&info, set)
		at.Node.Table = at.Node.Table[:int(info.LinearFDBTop)+1]
		r.checkHosts()
	case mad.AttrLinearTable:
		var block mad.LinearBlock
		r.decode(&block, set)
		held := at.Node.Table[:cap(at.Node.Table)][int(set.Modifier)*len(block):]
		for i, port := range block {
			if held[i] != port && int(set.Modifier)*len(block)+i < len(at.Node.Table) {
				r.Moves++
			}
			held[i] = port
		}
		r.checkHosts()
	}
}

// destination is the port at which a directed route arrives, or nil.
func destination(from *Port, set *mad.SMP) *Port {
	if set.Class != mad.ClassDirectedSMP || set.DrDLID != ib.PermissiveLID || set.DrSLID != ib.PermissiveLID {
		return nil
	}
	at := from
	for _, exit := range set.Path[1:][:set.HopCount] {
		if at = at.Node.Ports[exit].Peer; at == nil {
			return nil
		}
	}
	return at
}

// orSwitchPort is the port that a modifier names. An adapter takes the one that the packet came in by.
func (p *Port) orSwitchPort(modifier uint32) *Port {
	if p.Node.Type != ib.Switch {
		return p
	}
	return p.Node.Ports[ib.PortNum(modifier)]
}

func (r *Replay) decode(into mad.Format, set *mad.SMP) {
	if err := mad.Decode(into, set.Data[:]); err != nil {
		r.found.add("not followed", "Set %d: %v", r.Sets, err)
	}
}

func (r *Replay) setPort(port *Port, set *mad.SMP) {
	var info mad.PortInfo
	r.decode(&info, set)
	if info.State != ib.StateNoChange && info.State != port.Info.State || info.PhysState != ib.PhysNoChange {
		r.found.add("state changed", "Set %d takes %s to %v, physically %v", r.Sets, port, info.State, info.PhysState)
	}
	if port.Node.Type == ib.Switch && port.Number != 0 {
		return
	}
	if info.LID != port.Info.LID || info.LMC != port.Info.LMC {
		r.found.add("LID changed", "Set %d gives %s LID %d with LMC %d, for %d with %d", r.Sets, port, info.LID, info.LMC, port.Info.LID, port.Info.LMC)
	}
	port.Info.MasterSMLID = info.MasterSMLID
}

func (r *Replay) setKeys(port *Port, set *mad.SMP) {
	var block mad.PKeyBlock
	r.decode(&block, set)
	for i, key := range block {
		if index := int(uint16(set.Modifier))*len(block) + i; index < len(r.keys[port]) && r.keys[port][index] != key {
			r.found.add("P_Key changed", "Set %d gives %s %v at index %d, for %v", r.Sets, port, key, index, r.keys[port][index])
		}
	}
}

func (r *Replay) checkHosts() {
	w, hosts := newWalker(r.Fabric), slices.DeleteFunc(r.Fabric.Endpoints(), func(p *Port) bool { return !p.IsHost() })
	for _, target := range hosts {
		for _, lid := range target.lids() {
			for _, source := range hosts {
				if !w.reaches(source, target, lid) {
					r.found.add("unreachable", "after Set %d: %s, LID %d, from %s", r.Sets, target, lid, source)
				}
			}
		}
	}
}
