package dump

import (
	"slices"

	"weft/internal/fabric"
)

// Changed lists the files that may differ from those of an earlier subnet, which may be nil.
func (s *Subnet) Changed(old *Subnet) (files []File) {
	switch {
	case s.VPortsFile != "" && old != nil && s.sameVPorts(old):
		return nil
	case s.VPortsFile != "":
		return []File{s.VPortsFile}
	case old == nil:
		return All()
	}
	changed := s.ChangedSince(old.Snapshot)
	if !s.sameLinks(old, changed) {
		return All()
	}
	if !slices.EqualFunc(s.Switches, old.Switches, sameUnicast) {
		files = append(files, FDBs, LFTs)
	}
	if !slices.EqualFunc(s.Switches, old.Switches, sameMulticast) {
		files = append(files, Multicast)
	}
	if !slices.EqualFunc(s.HostOrder, old.HostOrder, func(a, b int) bool { return s.Graph.Ends[a] == old.Graph.Ends[b] }) {
		files = append(files, HostOrder)
	}
	if s.Levels != old.Levels || !s.sameVLTables(old, changed) {
		files = append(files, PathSLs, SLToVL)
	}
	return files
}

func (s *Subnet) sameLinks(old *Subnet, changed fabric.Scope) bool {
	if s.Local != old.Local || s.PortIDs() != old.PortIDs() || changed.IsEverything() && s.NumNodes() != old.NumNodes() {
		return false
	}
	for id, p := range s.PortsIn(changed) {
		was, a, b := old.Port(id), s.NodeOf(id), old.NodeOf(id)
		if s.NameOf(id) != old.NameOf(id) || a.Description != b.Description || a.Absent != b.Absent || a.Switch != b.Switch {
			return false
		}
		if p.Peer != was.Peer || p.GUID != was.GUID || s.Ready(id) != old.Ready(id) || p.Info.LID != was.Info.LID || p.Info.LMC != was.Info.LMC ||
			p.Info.State != was.Info.State || p.Info.WidthActive != was.Info.WidthActive || s.Speed(id) != old.Speed(id) {
			return false
		}
	}
	return true
}

func sameUnicast(a, b fabric.Switch) bool {
	x, y := a.LFT.Entries, b.LFT.Entries
	// Rows that have not changed are mostly shared.
	shared := len(x) == len(y) && len(x) > 0 && &x[0] == &y[0]
	return (shared || slices.Equal(x, y)) && slices.Equal(a.LFT.Unknown(), b.LFT.Unknown())
}

func sameMulticast(a, b fabric.Switch) bool {
	if a.Info.MulticastFDBTop != b.Info.MulticastFDBTop || a.Multicast.Positions() != b.Multicast.Positions() {
		return false
	}
	for cell := range a.Multicast.Cells(max(a.Multicast.Blocks(), b.Multicast.Blocks())) {
		if x, y := a.Multicast.CellOrEmpty(cell), b.Multicast.CellOrEmpty(cell); x != y && *x != *y {
			return false
		}
	}
	return true
}

func (s *Subnet) sameVLTables(old *Subnet, changed fabric.Scope) bool {
	for id, p := range s.PortsIn(changed) {
		if was := old.Port(id).VLTables; p.VLTables != was && (was == nil || !p.VLTables.Equal(was)) {
			return false
		}
	}
	return true
}
