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
	fabric.Endpoint
	// IsAlias says that it shares the port's LIDs and P_Key table.
	IsAlias bool
}

// Endpoints yields those of each end port, in service or not, with its vports in service.
func (v *View) Endpoints() iter.Seq[Endpoint] {
	return func(yield func(Endpoint) bool) {
		for id, p := range v.AllPorts() {
			if p.IsEnd && !yield(Endpoint{GUID: p.GUID, Endpoint: id.Endpoint()}) {
				return
			}
			for e := range v.VPortsOf(id) {
				if !yield(Endpoint{GUID: v.GUIDOf(e), Endpoint: e}) {
					return
				}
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
			if id != fabric.NoPort && alias != 0 && alias != port && !yield(Endpoint{alias, id.Endpoint(), true}) {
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
			found[guid] = Endpoint{GUID: guid, Endpoint: id.Endpoint()}
		} else if e := v.EndpointByGUID(guid); e.IsVirtual() {
			found[guid] = Endpoint{GUID: guid, Endpoint: e}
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

// MemberOf is Member for any endpoint in service.
func (v *View) MemberOf(e fabric.Endpoint) partition.Port {
	if e.IsVirtual() {
		return partition.Port{GUID: v.GUIDOf(e), Type: ib.Adapter, IsVirtual: true}
	}
	return v.Member(e.Port)
}

// WantedKeys are those that an endpoint is to have.
func (v *View) WantedKeys(e fabric.Endpoint) []ib.PKey {
	if !e.IsVirtual() {
		return v.Policy.Partitions.KeysOf(v.Member(e.Port))
	}
	if guest := v.Guests[e.Port].Find(e.Index); guest != nil {
		return guest.Keys
	}
	return nil
}

// CheckMembers fails unless each GUID that is present, and the switch port
// that faces it, has confirmed just the membership that it is to have in a partition.
func (v *View) CheckMembers(key ib.PKey, guids []ib.GUID) error {
	endpoints, named := v.FindEndpoints(guids), make(map[ib.GUID]bool, len(guids))
	for _, guid := range guids {
		named[guid] = true
		if e, present := endpoints[guid]; present && !e.IsVirtual() && !v.hasTaken(e.Endpoint, key) {
			return fmt.Errorf("%s has not taken its P_Keys; the log says why", v.PortName(e.Port))
		}
	}
	for id, h := range v.Guests {
		if len(endpoints) < len(named) && slices.ContainsFunc(h.KeptKeys, key.SamePartition) {
			return fmt.Errorf("a GUID may be that of a vport of %s, which cannot be read, and keeps its P_Keys until it is Down", v.PortName(id))
		}
	}
	// One that is refused has to lose them.
	for _, id := range v.Guests.PortsWith(named) {
		for _, guest := range v.Guests[id].VPorts {
			if e := (fabric.Endpoint{Port: id, Index: guest.Index}); named[guest.GUID] && !v.hasTaken(e, key) {
				return fmt.Errorf("%s has not taken its P_Keys; the log says why", v.EndpointName(e))
			}
		}
	}
	return nil
}

func (v *View) hasTaken(e fabric.Endpoint, partition ib.PKey) bool {
	of := func(keys []ib.PKey) []ib.PKey {
		return slices.Sorted(slices.Values(slices.DeleteFunc(slices.Clone(keys), func(k ib.PKey) bool { return !k.SamePartition(partition) })))
	}
	p, want, table := v.Port(e.Port), of(v.WantedKeys(e)), v.TableOf(e)
	held, usable := of(table), of(v.VPortKeys(e.Port, &fabric.VPort{PKeys: table}))
	if !e.IsVirtual() && slices.Equal(table, p.PKeys) {
		// Its guests' keys are in the same table.
		isGuests := func(k ib.PKey) bool { return !slices.Contains(want, k) && slices.Contains(v.Guests[e.Port].Keys(), k) }
		held, usable = slices.DeleteFunc(held, isGuests), slices.DeleteFunc(usable, isGuests)
	}
	isSure := func(port *fabric.Port) bool { return port.PKeys != nil && port.UnsurePKeys() == nil }
	return table != nil && isSure(p) && slices.Equal(held, want) && slices.Equal(usable, want) &&
		(!e.IsVirtual() || !p.Virtualization.Incomplete) && (p.Peer == fabric.NoPort || !v.Filters(p.Peer) || isSure(v.Port(p.Peer)))
}
