package dump

import (
	"slices"

	"weft/internal/fabric"
)

// Changed lists the files that may differ from those of an earlier subnet, which may be nil.
func (s *Subnet) Changed(old *Subnet) (files []File) {
	if old == nil || !s.sameLayout(old) {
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
	if s.Levels != old.Levels || !slices.EqualFunc(s.Ports, old.Ports, sameLanes) {
		files = append(files, PathSLs, SLToVL)
	}
	return files
}

func (s *Subnet) sameLayout(old *Subnet) bool {
	sameNode := func(a, b fabric.Node) bool {
		return a.Info.NodeGUID == b.Info.NodeGUID && a.Description == b.Description && a.Port0 == b.Port0 && a.Switch == b.Switch
	}
	if s.Local != old.Local || len(s.Ports) != len(old.Ports) || !slices.EqualFunc(s.Nodes, old.Nodes, sameNode) {
		return false
	}
	for id, p := range s.AllPorts() {
		was := &old.Ports[id]
		if p.Peer != was.Peer || p.GUID != was.GUID || p.Ready != was.Ready || p.Info.LID != was.Info.LID || p.Info.LMC != was.Info.LMC ||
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

func sameLanes(a, b fabric.Port) bool {
	return a.VLTables == b.VLTables || b.VLTables != nil && a.VLTables.Equal(b.VLTables)
}
