package sa

import (
	"iter"
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
)

// sees reports whether the requester may know of an endpoint: it is trusted, or shares a partition with it.
func (q *query) sees(e fabric.Endpoint) bool {
	return q.trusted || e == q.requester || sharedKey(q.KeysOf(q.requester), q.KeysOf(e), 0) != 0
}

// isConfined reports whether the requester is to be kept from other tenants. All of them
// share the default partition, as limited members, so being in a partition is then not enough.
func (q *query) isConfined() bool { return !q.trusted && q.hasTenants() }

// isLimitedTenant reports whether a confined requester has strangers: a full member of the default partition reaches every port.
func (q *query) isLimitedTenant() bool { return q.isConfined() && !q.isFullIn(ib.DefaultPKey) }

// isFullIn reports whether the requester is a full member of a partition.
func (q *query) isFullIn(key ib.PKey) bool { return slices.Contains(q.KeysOf(q.requester), key.Full()) }

// mayActIn reports whether the requester may register things in a partition for other ports, and take them away.
func (q *query) mayActIn(key ib.PKey) bool {
	if !q.isConfined() {
		return q.trusted || !key.IsValid() || inPartition(q.KeysOf(q.requester), key)
	}
	if !key.IsValid() {
		key = ib.DefaultPKey
	}
	return q.isFullIn(key)
}

// seesGUID is sees for a port that may be absent.
func (q *query) seesGUID(port ib.GUID) bool {
	e := q.EndpointByGUID(port)
	return q.trusted || e != fabric.NoEndpoint && q.sees(e)
}

// sharedKey is the first of the keys in ours with which their holder can talk
// to the holder of theirs, or 0. A valid only restricts the search to its partition.
func sharedKey(ours, theirs []ib.PKey, only ib.PKey) ib.PKey {
	for _, key := range ours {
		if key.IsValid() && (!only.IsValid() || key.SamePartition(only)) && slices.ContainsFunc(theirs, key.MayTalk) {
			return key
		}
	}
	return 0
}

// seesPort is sees for any port. A switch's port goes with the host that it faces, or else with the switch.
func (q *query) seesPort(id fabric.PortID) bool {
	if peer := q.Port(id).Peer; peer != fabric.NoPort && q.OnSwitch(id) && !q.OnSwitch(peer) {
		return q.sees(peer.Endpoint())
	}
	return q.sees(q.EndOf(id).Endpoint())
}

// only is a list of one port, or of none for NoPort.
func only(id fabric.PortID) []fabric.PortID {
	if id == fabric.NoPort {
		return nil
	}
	return []fabric.PortID{id}
}

// endsByLID is the port that owns lid if the query gives that component, and every end port otherwise.
//
//nolint:unparam // Each record has its own name for the component.
func (q *query) endsByLID(component mad.ComponentMask, lid ib.LID) []fabric.PortID {
	if q.header.Mask.Has(component) {
		return only(q.ByLID(lid))
	}
	return q.Ends
}

// visiblePorts yields the ports that the requester sees of those that go by the LIDs of ends.
func (q *query) visiblePorts(ends []fabric.PortID) iter.Seq2[fabric.PortID, *fabric.Port] {
	return func(yield func(fabric.PortID, *fabric.Port) bool) {
		for _, end := range ends {
			for id, p := range q.PortsOf(q.Port(end).Node) {
				if q.EndOf(id) == end && q.seesPort(id) && !yield(id, p) {
					return
				}
			}
		}
	}
}

// visibleSwitches yields, with its LID, each switch that the requester sees and that a record's LID selects.
func (q *query) visibleSwitches(lid ib.LID) iter.Seq2[ib.LID, *fabric.Switch] {
	return func(yield func(ib.LID, *fabric.Switch) bool) {
		for _, id := range q.endsByLID(mad.RecordLID, lid) {
			if q.OnSwitch(id) && q.sees(id.Endpoint()) && !yield(q.lidOf(id), &q.Switches[q.NodeOf(id).Switch]) {
				return
			}
		}
	}
}

// lidOf is the base LID that a port goes by.
func (v *View) lidOf(id fabric.PortID) ib.LID { return v.Port(v.EndOf(id)).Info.LID }
