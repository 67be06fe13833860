package dump

import (
	"bufio"
	"fmt"
	"strings"
	"time"

	"weft/internal/fabric"
	"weft/internal/ib"
)

// quotable is for a description, which a tenant chooses. The format has no escapes.
var quotable = strings.NewReplacer(`"`, "'", ",", ";")

// section is a part of opensm-virtualization.dump. Its text starts with the names of the columns.
type section struct {
	name string
	text strings.Builder
	rows int
}

func newSection(name, columns string) *section {
	s := &section{name: name}
	s.text.WriteString(columns + "\n")
	return s
}

func (s *section) add(format string, args ...any) {
	s.rows++
	fmt.Fprintf(&s.text, format+"\n", args...)
}

func (s *section) start() string { return "\nSTART_" + s.name + "\n" }

func (s *section) end() string { return "END_" + s.name + "\n" }

func (s *section) String() string { return s.start() + s.text.String() + s.end() }

// writeVPorts has the format of NVIDIA's manager, whose readers may seek by the index.
func (s *Subnet) writeVPorts(w *bufio.Writer) {
	now := time.Now()
	head := fmt.Sprintf("# VIRTUALIZATION_SMDB, 1.4, %s:%06d\n", now.Format("2006 Jan 02 15:04:05"), now.Nanosecond()/1000)
	sections := s.vportSections()
	index := func(before string) string {
		table := newSection("INDEX_TABLE", "Name, Offset, Size, Line, Rows")
		offset, line := len(before), 1+strings.Count(before, "\n")
		for _, each := range sections {
			table.add("%-10s, %11d, %11d, %11d, %11d", each.name, offset+len(each.start()), each.text.Len(), line+2, each.rows)
			offset, line = offset+len(each.start())+each.text.Len()+len(each.end()), line+each.rows+4
		}
		return table.String()
	}
	// The index has the same length whatever it says. The writer keeps its error.
	_, _ = w.WriteString(head + index(head+index("")))
	for _, each := range sections {
		_, _ = w.WriteString(each.String())
	}
}

func (s *Subnet) vportSections() []*section {
	ports, nodes := newSection("PORTS", "PortGUID, LID, IndexCap, IndexTop"), newSection("VNODES", "VNodeGUID, NumPorts, VNodeDesc")
	vports := newSection("VPORTS", "PortGUID, Index, VPortGUID, VNodeGUID, VPortNum, State, IsLidRequired, VPortLidIndex, VPortLid, ActiveLid")
	listed := map[ib.GUID]bool{}
	for id, p := range s.AllPorts() {
		if !p.Virtualization.IsOn() || !p.Virtualization.Info.Enabled {
			continue
		}
		port := p.GUID.String()
		ports.add("%s, %5d, %5d, %5d", port, p.Info.LID, p.Virtualization.Info.Capacity, p.Virtualization.Info.Top)
		for _, v := range p.Virtualization.VPorts {
			if v.Index != 0 && !s.IsServed(fabric.Endpoint{Port: id, Index: v.Index}) {
				continue
			}
			if !listed[v.Node.GUID] {
				listed[v.Node.GUID] = true
				nodes.add(`0x%016x, %3d, "%s"`, uint64(v.Node.GUID), v.Node.NumPorts, quotable.Replace(v.Description.String()))
			}
			needsLID, lid := 0, v.Info.LID
			if v.Info.NeedsLID {
				needsLID = 1
			}
			if v.Index == 0 {
				lid = p.Info.LID
			}
			vports.add("%s, %5d, 0x%016x, 0x%016x, %3d, %s, %d, %5d, %5d, %5d", port, v.Index, uint64(v.Info.GUID), uint64(v.Node.GUID), v.Node.LocalPort,
				strings.ToUpper(v.Info.State.String()), needsLID, v.Info.LIDIndex, lid, p.WorkingLID(&v))
		}
	}
	return []*section{ports, nodes, vports}
}

func (s *Subnet) sameVPorts(old *Subnet) bool {
	changed := s.ChangedSince(old.Snapshot)
	for id, p := range s.PortsIn(changed) {
		if p.Virtualization.IsOn() || int(id) < old.PortIDs() && old.Port(id).Virtualization.IsOn() {
			return false
		}
	}
	return !changed.IsEverything()
}
