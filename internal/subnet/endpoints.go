package subnet

import (
	"fmt"
	"iter"
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/policy/partition"
)

// Endpoint is a GUID that packets can be addressed to. It points to a physical port, and is not one.
type Endpoint struct {
	GUID ib.GUID
	Port fabric.PortID
	// IsAlias says that it shares the port's LIDs and P_Key table.
	IsAlias bool
}

// Endpoints yields those of each end port, in service or not.
func (v *View) Endpoints() iter.Seq[Endpoint] {
	return func(yield func(Endpoint) bool) {
		for id, p := range v.AllPorts() {
			if p.IsEnd && !yield(Endpoint{GUID: p.GUID, Port: id}) {
				return
			}
		}
		for e := range v.aliases {
			if !yield(e) {
				return
			}
		}
	}
}

func (v *View) aliases(yield func(Endpoint) bool) {
	for port, table := range v.Aliases {
		id := v.FindEnd(port)
		for _, alias := range table {
			if id != fabric.NoPort && alias != 0 && alias != port && !yield(Endpoint{alias, id, true}) {
				return
			}
		}
	}
}

// FindEndpoints has those of some GUIDs that are on the fabric.
func (v *View) FindEndpoints(guids []ib.GUID) map[ib.GUID]Endpoint {
	found, others := map[ib.GUID]Endpoint{}, map[ib.GUID]bool{}
	for _, guid := range guids {
		if id := v.FindEnd(guid); id != fabric.NoPort {
			found[guid] = Endpoint{GUID: guid, Port: id}
		} else {
			others[guid] = true
		}
	}
	for e := range v.aliases {
		if len(others) == 0 {
			break
		}
		if others[e.GUID] {
			found[e.GUID] = e
		}
	}
	return found
}

// Member is an end port, as the partitions see it.
func (v *View) Member(id fabric.PortID) partition.Port {
	return v.Policy.Member(v.Fabric, id, v.Aliases[v.Port(id).GUID])
}

// CheckMembers fails unless each GUID that is present, and the switch port
// that faces it, has confirmed just the membership that it is to have in a partition.
func (v *View) CheckMembers(key ib.PKey, guids []ib.GUID) error {
	of := func(keys []ib.PKey) []ib.PKey {
		return slices.Sorted(slices.Values(slices.DeleteFunc(slices.Clone(keys), func(k ib.PKey) bool { return !k.SamePartition(key) })))
	}
	endpoints := v.FindEndpoints(guids)
	for _, guid := range guids {
		e, present := endpoints[guid]
		if !present {
			continue
		}
		p, want := v.Port(e.Port), of(v.Policy.Partitions.KeysOf(v.Member(e.Port)))
		held := p.PKeys != nil && p.UnsurePKeys() == nil && slices.Equal(of(p.PKeys), want) && slices.Equal(of(v.UsableKeys(e.Port)), want)
		if p.Peer != fabric.NoPort && v.Filters(p.Peer) {
			filter := v.Port(p.Peer)
			held = held && filter.PKeys != nil && filter.UnsurePKeys() == nil
		}
		if !held {
			return fmt.Errorf("%s has not taken its P_Keys; the log says why", v.PortName(e.Port))
		}
	}
	return nil
}
