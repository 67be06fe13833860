package dump

import (
	"bufio"
	"cmp"
	"fmt"
	"strings"

	"weft/internal/fabric"
	"weft/internal/ib"
)

var (
	shortTypes  = map[ib.NodeType]string{ib.Adapter: "CA", ib.Switch: "SW", ib.Router: "Rt"}
	longTypes   = map[ib.NodeType]string{ib.Adapter: "Channel Adapter", ib.Switch: "Switch", ib.Router: "Router"}
	shortStates = map[ib.PortState]string{ib.StateInit: "INI", ib.StateArmed: "ARM", ib.StateActive: "ACT"}
	// A brace would end a description early, and let a host write the rest of its line.
	withoutBraces = strings.NewReplacer("{", "(", "}", ")")
)

// writeLinks gives each cable twice, once from each end.
func (s *Subnet) writeLinks(w *bufio.Writer) {
	for id, p := range s.AllPorts() {
		if p.Peer == fabric.NoPort {
			continue
		}
		// OpenSM pads the vendor differently at the two ends.
		s.writeLinkEnd(w, id, 6)
		s.writeLinkEnd(w, p.Peer, 8)
		speed := fmt.Sprint(float64(s.Speed(id).LaneMbps()) / 1000)
		if p.FDR10.Active {
			speed = "FDR10"
		}
		fmt.Fprintf(w, "PHY=%v LOG=%s SPD=%s\n", p.Info.WidthActive, cmp.Or(shortStates[p.Info.State], "DWN"), speed)
	}
}

func (s *Subnet) writeLinkEnd(w *bufio.Writer, id fabric.PortID, vendorDigits int) {
	node, end := s.NodeOf(id), s.Port(s.EndOf(id))
	info, role := &node.Info, ""
	if s.EndOf(id) == s.Local {
		role = "-SM"
	}
	fmt.Fprintf(w, "{ %s%s Ports:%02X SystemGUID:%016x NodeGUID:%016x PortGUID:%016x VenID:%0*X DevID:%04X Rev:%08X {%s} LID:%04X PN:%02X } ",
		shortTypes[info.Type], role, info.NumPorts, uint64(info.SystemImageGUID), uint64(info.NodeGUID), uint64(end.GUID),
		vendorDigits, info.VendorID, info.DeviceID, info.Revision, withoutBraces.Replace(node.Description.String()), end.Info.LID, s.Port(id).Num)
}

func (s *Subnet) writeHostOrder(w *bufio.Writer) {
	for _, index := range s.HostOrder {
		host := &s.Graph.Ends[index]
		if id := s.FindEnd(host.GUID); id != fabric.NoPort {
			fmt.Fprintf(w, "0x%04x\t%s\n", host.LID, s.NodeOf(id).Description.String())
		}
	}
}
