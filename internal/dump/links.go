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

// writeLinks gives each cable twice, once from each end. It follows every repair, so it formats a switch only once.
func (s *Subnet) writeLinks(w *bufio.Writer) {
	switches := map[linkEnd]string{}
	writeEnd := func(id fabric.PortID, vendorDigits int) {
		end := linkEnd{s.EndOf(id), vendorDigits}
		text, known := switches[end]
		if !known {
			if text = s.describe(end); s.OnSwitch(id) {
				switches[end] = text
			}
		}
		writeParts(w, text, portHex[s.Port(id).Num])
	}
	for id, p := range s.AllPorts() {
		if p.Peer == fabric.NoPort {
			continue
		}
		// OpenSM pads the vendor differently at the two ends.
		writeEnd(id, 6)
		writeEnd(p.Peer, 8)
		speed := fmt.Sprint(float64(s.Speed(id).LaneMbps()) / 1000)
		if p.FDR10.Active {
			speed = "FDR10"
		}
		writeParts(w, "PHY=", p.Info.WidthActive.String(), " LOG=", cmp.Or(shortStates[p.Info.State], "DWN"), " SPD=", speed, "\n")
	}
}

var portHex = texts(256, "%02X } ")

type linkEnd struct {
	id           fabric.PortID
	vendorDigits int
}

// describe gives an end port's text, as far as the number of the port with the cable.
func (s *Subnet) describe(e linkEnd) string {
	node, end := s.NodeOf(e.id), s.Port(e.id)
	info, role := &node.Info, ""
	if e.id == s.Local {
		role = "-SM"
	}
	return fmt.Sprintf("{ %s%s Ports:%02X SystemGUID:%016x NodeGUID:%016x PortGUID:%016x VenID:%0*X DevID:%04X Rev:%08X {%s} LID:%04X PN:",
		shortTypes[info.Type], role, info.NumPorts, uint64(info.SystemImageGUID), uint64(info.NodeGUID), uint64(end.GUID),
		e.vendorDigits, info.VendorID, info.DeviceID, info.Revision, withoutBraces.Replace(node.Description.String()), end.Info.LID)
}

func (s *Subnet) writeHostOrder(w *bufio.Writer) {
	for _, index := range s.HostOrder {
		host := &s.Graph.Ends[index]
		if id := s.FindEnd(host.GUID); id != fabric.NoPort {
			fmt.Fprintf(w, "0x%04x\t%s\n", host.LID, s.NodeOf(id).Description.String())
		}
	}
}
