package fabric

import (
	"maps"
	"slices"

	"weft/internal/ib"
)

// index gives s the indexes of last, brought up to date for the ports that have changed.
func (s *Snapshot) index(last *Snapshot, changed Scope) {
	// Sets of keys that are no longer in use pile up until then.
	if changed.all || len(last.keySets) > s.ports.len {
		last, changed = &Snapshot{byGUID: map[ib.GUID]PortID{}, keySets: [][]ib.PKey{nil}}, Everything
	}
	s.summaries, s.exits, s.keySets = last.summaries.fork(), last.exits.fork(), slices.Clip(last.keySets)
	s.summaries.grow(s.ports.len)
	s.exits.grow(s.ports.len)
	for id := range s.PortsIn(changed) {
		s.summaries.set(int(id), new(s.summarize(id)), &last.summaries)
	}
	for id := range s.PortsIn(changed) {
		s.exits.set(int(id), new(s.exitOf(id)), &last.exits)
	}
	s.indexGUIDs(last, changed)
	s.indexLIDs(last, changed)
	s.indexVPorts(last, changed)
}

func (s *Snapshot) summarize(id PortID) portSummary {
	p := s.Port(id)
	summary := portSummary{
		guid: p.GUID, num: p.Num, nodeType: s.NodeOf(id).Info.Type, place: s.placeOf(id), isEnd: p.IsEnd, inService: s.IsReadyEnd(id),
		lid: p.Info.LID, lmc: p.Info.LMC, mtuCap: p.MTUCap(), mtu: p.linkMTU(), rate: s.Fabric.Rate(id),
	}
	if summary.inService {
		if keys := s.UsableKeys(id); !slices.Equal(keys, s.keySets[len(s.keySets)-1]) {
			s.keySets = append(s.keySets, keys)
		}
		summary.keySet = int32(len(s.keySets) - 1)
	}
	return summary
}

// indexGUIDs copies the map only for a GUID that is new at its port.
func (s *Snapshot) indexGUIDs(last *Snapshot, changed Scope) {
	s.byGUID = last.byGUID
	shared := !changed.all
	for id, p := range s.PortsIn(changed) {
		if !p.IsEnd || s.FindEnd(p.GUID) == id || !s.Ready(id) && s.ByGUID(p.GUID) != NoPort {
			continue
		}
		if shared {
			s.byGUID, shared = maps.Clone(s.byGUID), false
		}
		s.byGUID[p.GUID] = id
	}
}

func (s *Snapshot) indexLIDs(last *Snapshot, changed Scope) {
	s.byLID, s.Ends = last.byLID, last.Ends
	var moved []PortID
	for id := range s.PortsIn(changed) {
		if s.address(id) != last.address(id) {
			moved = append(moved, id)
		}
	}
	if len(moved) == 0 {
		return
	}
	s.byLID = slices.Clone(s.byLID)
	for _, id := range moved {
		s.claim(last.address(id), NoPort)
	}
	for _, id := range moved {
		s.claim(s.address(id), id)
	}
	s.Ends = make([]PortID, 0, len(last.Ends)+len(moved))
	for lid, id := range s.byLID {
		if id != NoPort && (lid == 0 || s.byLID[lid-1] != id) {
			s.Ends = append(s.Ends, id)
		}
	}
}

// lidSpan is some LIDs in a row.
type lidSpan struct{ first, count int }

// address is empty unless the port is an end port in service.
func (s *Snapshot) address(id PortID) lidSpan {
	if int(id) >= s.summaries.len || !s.summary(id).inService {
		return lidSpan{}
	}
	return lidSpan{int(s.summary(id).lid), s.summary(id).lmc.Count()}
}

func (s *Snapshot) claim(lids lidSpan, owner PortID) {
	for len(s.byLID) < lids.first+lids.count {
		s.byLID = append(s.byLID, NoPort)
	}
	for offset := range lids.count {
		s.byLID[lids.first+offset] = owner
	}
}
