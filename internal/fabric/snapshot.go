package fabric

import "weft/internal/ib"

// Snapshot is a fabric frozen for readers, who need no lock, with indexes of
// the end ports that are in service.
type Snapshot struct {
	*Fabric
	// Ends are the end ports that hold their planned address, in order of LID.
	Ends   []PortID
	byLID  []PortID
	byGUID map[ib.GUID]PortID
	rates  []ib.Rate
}

// NewSnapshot freezes a copy of f.
func NewSnapshot(f *Fabric) *Snapshot {
	s := &Snapshot{Fabric: f.Clone(), byGUID: map[ib.GUID]PortID{}, rates: make([]ib.Rate, len(f.Ports))}
	for id, p := range s.AllPorts() {
		s.rates[id] = f.Rate(id)
		if !p.IsEnd || !p.Ready {
			continue
		}
		s.byGUID[p.GUID] = id
		first, end := int(p.Info.LID), int(p.Info.LID)+p.Info.LMC.Count()
		for len(s.byLID) < end {
			s.byLID = append(s.byLID, NoPort)
		}
		for lid := first; lid < end; lid++ {
			s.byLID[lid] = id
		}
	}
	for lid, id := range s.byLID {
		if id != NoPort && s.Ports[id].Info.LID == ib.LID(lid) {
			s.Ends = append(s.Ends, id)
		}
	}
	return s
}

// ByLID is the end port that owns a LID, or NoPort.
func (s *Snapshot) ByLID(lid ib.LID) PortID {
	if int(lid) >= len(s.byLID) {
		return NoPort
	}
	return s.byLID[lid]
}

// ByGUID is the end port with that port GUID, or NoPort.
func (s *Snapshot) ByGUID(guid ib.GUID) PortID {
	if id, ok := s.byGUID[guid]; ok {
		return id
	}
	return NoPort
}

// Rate is a port's data rate, worked out in advance.
func (s *Snapshot) Rate(id PortID) ib.Rate { return s.rates[id] }
