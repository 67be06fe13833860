package fabric

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"weft/internal/ib"
)

// vportIndex has the vports that are in service. Snapshots share it until one of those changes.
type vportIndex struct {
	// byPort has each port's in order of index.
	byPort map[PortID][]vportSummary
	byGUID map[ib.GUID]Endpoint
	// byLID has those with a LID of their own. Any other entry is not virtual.
	byLID []Endpoint
}

type vportSummary struct {
	index   ib.VPortIndex
	lid     ib.LID
	ownsLID bool
	guid    ib.GUID
	keys    []ib.PKey
}

func (a *vportSummary) equal(b *vportSummary) bool {
	return a.index == b.index && a.lid == b.lid && a.ownsLID == b.ownsLID && a.guid == b.guid && slices.Equal(a.keys, b.keys)
}

func (s *Snapshot) indexVPorts(last *Snapshot, changed Scope) {
	x, next := &s.vports, map[PortID][]vportSummary{}
	*x = last.vports
	for id, p := range s.PortsIn(changed) {
		if !p.Virtualization.IsOn() && x.byPort[id] == nil {
			continue
		}
		var now []vportSummary
		for v := range s.ServedVPorts(id) {
			now = append(now, vportSummary{v.Index, p.WorkingLID(v), v.Info.NeedsLID, v.Info.GUID, s.PassedKeys(id, v.PKeys)})
		}
		if !slices.EqualFunc(now, x.byPort[id], func(a, b vportSummary) bool { return a.equal(&b) }) {
			next[id] = now
		}
	}
	if len(next) == 0 {
		return
	}
	if *x = (vportIndex{maps.Clone(x.byPort), maps.Clone(x.byGUID), slices.Clone(x.byLID)}); x.byPort == nil {
		x.byPort, x.byGUID = map[PortID][]vportSummary{}, map[ib.GUID]Endpoint{}
	}
	// A vport may have moved from one port to another.
	for id := range next {
		x.remove(id)
	}
	for id, now := range next {
		x.add(id, now)
	}
}

func (x *vportIndex) remove(id PortID) {
	for _, v := range x.byPort[id] {
		if delete(x.byGUID, v.guid); v.ownsLID {
			x.byLID[v.lid] = Endpoint{}
		}
	}
	delete(x.byPort, id)
}

func (x *vportIndex) add(id PortID, vports []vportSummary) {
	for _, v := range vports {
		if x.byPort[id], x.byGUID[v.guid] = vports, (Endpoint{id, v.index}); v.ownsLID {
			x.byLID = append(x.byLID, make([]Endpoint, max(int(v.lid)+1-len(x.byLID), 0))...)
			x.byLID[v.lid] = Endpoint{id, v.index}
		}
	}
}

// vport is for one in service.
func (s *Snapshot) vport(e Endpoint) *vportSummary {
	list := s.vports.byPort[e.Port]
	at, _ := slices.BinarySearchFunc(list, e.Index, func(v vportSummary, index ib.VPortIndex) int { return cmp.Compare(v.index, index) })
	return &list[at]
}

// NumVPorts counts those in service.
func (s *Snapshot) NumVPorts() int { return len(s.vports.byGUID) }

// VPortsOf yields the vports in service of one port.
func (s *Snapshot) VPortsOf(id PortID) iter.Seq[Endpoint] {
	return func(yield func(Endpoint) bool) {
		for _, v := range s.vports.byPort[id] {
			if !yield(Endpoint{id, v.index}) {
				return
			}
		}
	}
}

// AllEndpoints yields each of Ends, and after it its vports in service.
func (s *Snapshot) AllEndpoints(yield func(Endpoint) bool) {
	for _, id := range s.Ends {
		if !yield(id.Endpoint()) {
			return
		}
		for e := range s.VPortsOf(id) {
			if !yield(e) {
				return
			}
		}
	}
}

// EndpointByLID is the one in service that owns a LID, or NoEndpoint.
func (s *Snapshot) EndpointByLID(lid ib.LID) Endpoint {
	id := s.ByLID(lid)
	if id == NoPort && int(lid) < len(s.vports.byLID) && s.vports.byLID[lid].IsVirtual() {
		return s.vports.byLID[lid]
	}
	return id.Endpoint()
}

// EndpointByGUID is the one in service with that GUID, or NoEndpoint.
func (s *Snapshot) EndpointByGUID(guid ib.GUID) Endpoint {
	id := s.ByGUID(guid)
	if id == NoPort && s.vports.byGUID[guid].IsVirtual() {
		return s.vports.byGUID[guid]
	}
	return id.Endpoint()
}

// TopLID is the highest that an endpoint has, or has had since the last full sweep.
func (s *Snapshot) TopLID() ib.LID {
	return max(s.LIDs(s.Ends[len(s.Ends)-1]).Last(), ib.LID(max(len(s.vports.byLID)-1, 0)))
}

// GUIDOf is for an end port, or a vport in service, as LIDsOf and KeysOf are.
func (s *Snapshot) GUIDOf(e Endpoint) ib.GUID {
	if e.IsVirtual() {
		return s.vport(e).guid
	}
	return s.summary(e.Port).guid
}

// LIDsOf are those that an endpoint works with, which may be another's.
func (s *Snapshot) LIDsOf(e Endpoint) ib.LIDRange {
	if e.IsVirtual() {
		return ib.LIDRange{Base: s.vport(e).lid}
	}
	return s.LIDs(e.Port)
}

// KeysOf is Keys for any endpoint.
func (s *Snapshot) KeysOf(e Endpoint) []ib.PKey {
	if e.IsVirtual() {
		return s.vport(e).keys
	}
	return s.Keys(e.Port)
}
