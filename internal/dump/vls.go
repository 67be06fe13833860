package dump

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/route/graph"
)

// writePathSLs has a line for each node and LID. The format has no room for
// the ports of one adapter to differ, so that with the lowest GUID stands for all.
func (s *Subnet) writePathSLs(w *bufio.Writer) {
	lids, levels := texts(int(s.Graph.TopLID())+1, " %d "), texts(16, "%d\n")
	done := map[ib.GUID]bool{}
	present := slices.DeleteFunc(slices.Clone(s.Graph.Ends), func(end graph.End) bool { return s.FindEnd(end.GUID) == fabric.NoPort })
	for _, from := range present {
		if done[from.NodeGUID] || failed(w) {
			continue
		}
		done[from.NodeGUID] = true
		source, row := from.NodeGUID.String(), s.Levels.SLs[from.Switch]
		for _, to := range present {
			for _, lid := range lids[to.LID:][:to.LMC.Count()] {
				writeParts(w, source, lid, levels[row[to.Switch]])
			}
		}
	}
}

func (s *Subnet) hasSL2VL() bool {
	for _, p := range s.AllPorts() {
		if p.VLTables != nil && p.VLTables.HasSLToVL {
			return true
		}
	}
	return s.Levels != nil
}

func (s *Subnet) writeSLToVL(w *bufio.Writer) {
	rule := "#" + strings.Repeat("-", 56) + "\n"
	for id, end := range s.AllPorts() {
		if !end.IsEnd || failed(w) {
			continue
		}
		node := s.NodeOf(id)
		fmt.Fprintf(w, "%s %v, base LID %d, \"%s\"\n", longTypes[node.Info.Type], end.GUID, end.Info.LID, node.Description.String())
		writeParts(w, "#in out : 0  1  2  3  4  5  6  7  8  9  10 11 12 13 14 15\n", rule)
		if node.Switch == fabric.NoSwitch {
			s.writeSL2VL(w, id, 0, 0)
		} else {
			for out, p := range s.PortsOf(end.Node) {
				for in := 0; in <= int(node.Info.NumPorts) && p.Peer != fabric.NoPort; in++ {
					s.writeSL2VL(w, out, ib.PortNum(in), p.Num)
				}
			}
		}
		writeParts(w, rule, "\n")
	}
}

var vlTexts = texts(16, " %-2d")

func (s *Subnet) writeSL2VL(w *bufio.Writer, id fabric.PortID, in, out ib.PortNum) {
	lanes, known := s.sl2vlOf(id, in)
	if !known {
		return
	}
	fmt.Fprintf(w, "%-3d %-3d :", in, out)
	for _, lane := range lanes {
		writeParts(w, vlTexts[lane%16])
	}
	writeParts(w, "\n")
}

func (s *Subnet) sl2vlOf(id fabric.PortID, in ib.PortNum) (lanes [16]ib.VL, known bool) {
	p := s.Port(id)
	if p.VLTables != nil && p.VLTables.HasSLToVL {
		return p.VLTables.From(in), true
	}
	if s.Levels == nil {
		return lanes, false
	}
	at, isSwitch := slices.BinarySearchFunc(s.Graph.Switches, s.NodeOf(id).Info.NodeGUID, func(sw graph.Switch, guid ib.GUID) int {
		return cmp.Compare(sw.GUID, guid)
	})
	if !isSwitch {
		return (&graph.VLs{Count: s.Levels.Count}).Table(graph.NoSwitch, 0, 0), true
	}
	return s.Levels.Table(graph.SwitchID(at), in, p.Num), true
}
