package dump

import (
	"bufio"
	"fmt"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
)

// owners is indexed by LID, up to the highest in use. It has fabric.NoPort for a LID that no port owns.
func (s *Subnet) owners() []fabric.PortID {
	owners := []fabric.PortID{fabric.NoPort}
	for id, p := range s.AllPorts() {
		if !s.IsReadyEnd(id) {
			continue
		}
		for offset := range p.Info.LMC.Count() {
			lid := int(p.Info.LID) + offset
			for len(owners) <= lid {
				owners = append(owners, fabric.NoPort)
			}
			owners[lid] = id
		}
	}
	return owners
}

// texts formats each number below n in advance, as a large fabric has hundreds of millions of entries.
func texts(n int, format string) []string {
	all := make([]string, n)
	for i := range all {
		all[i] = fmt.Sprintf(format, i)
	}
	return all
}

func writeParts(w *bufio.Writer, parts ...string) {
	for _, part := range parts {
		// The writer keeps its first error for Flush.
		_, _ = w.WriteString(part)
	}
}

func (s *Subnet) writeLFTs(w *bufio.Writer) {
	owners := s.owners()
	lids, ports, remarks := texts(len(owners), "0x%04x "), texts(256, "%03d # "), make([]string, len(owners))
	for lid, id := range owners {
		if remarks[lid] = "unknown node and type\n"; id != fabric.NoPort {
			node := s.NodeOf(id)
			remarks[lid] = fmt.Sprintf("%s portguid %v: '%s'\n", longTypes[node.Info.Type], s.Port(id).GUID, node.Description.String())
		}
	}
	for i := 0; i < len(s.Switches) && !failed(w); i++ {
		sw := &s.Switches[i]
		node := s.Node(sw.Node)
		fmt.Fprintf(w, "Unicast lids [0-%d] of switch Lid %d guid %v ('%s'):\n",
			len(owners)-1, s.Port(node.Port0).Info.LID, node.Info.NodeGUID, node.Description.String())
		for lid := range owners {
			if out := sw.LFT.Lookup(ib.LID(lid)); out <= node.Info.NumPorts {
				writeParts(w, lids[lid], ports[out], remarks[lid])
			}
		}
		fmt.Fprintf(w, "%d lids dumped\n", len(owners)-1)
	}
}

func (s *Subnet) writeFDBs(w *bufio.Writer) {
	owners, distances := s.owners(), newDistances(s.Fabric)
	lids, ports, counts := texts(len(owners), "0x%04X : "), texts(256, "%03d  : "), texts(len(s.Switches)+2, "%02d   : ")
	for i := 0; i < len(s.Switches) && !failed(w); i++ {
		at, sw := fabric.SwitchID(i), &s.Switches[i]
		fmt.Fprintf(w, "dump_ucast_routes: Switch %v\nLID    : Port : Hops : Optimal\n", s.Node(sw.Node).Info.NodeGUID)
		for lid := 1; lid < len(owners); lid++ {
			out := sw.LFT.Lookup(ib.LID(lid))
			if out == ib.NoRoute || owners[lid] == fabric.NoPort {
				writeParts(w, lids[lid], "UNREACHABLE\n")
				continue
			}
			switch hops, least, best := distances.via(at, out, owners[lid]); hops {
			case unknown:
				writeParts(w, lids[lid], ports[out], "HOPS UNKNOWN\n")
			case least:
				writeParts(w, lids[lid], ports[out], counts[hops], "yes\n")
			default:
				fmt.Fprintf(w, "%s%s%sNo %d hop path possible via port %d!\n", lids[lid], ports[out], counts[hops], least, best)
			}
		}
	}
}

func (s *Subnet) writeMulticast(w *bufio.Writer) {
	for i := range s.Switches {
		sw := &s.Switches[i]
		heading := fmt.Sprintf("\nSwitch %v\nLID    : Out Port(s)\n", s.Node(sw.Node).Info.NodeGUID)
		for offset := range int(s.ForwardingBlocks(fabric.SwitchID(i))) * mad.MulticastBlockSize {
			if ports := multicastPorts(sw.Multicast, offset); ports != nil {
				fmt.Fprintf(w, "%s0x%04X :%s\n", heading, int(ib.MinMulticastLID)+offset, ports)
				heading = ""
			}
		}
	}
}

func multicastPorts(table fabric.MFT, offset int) (text []byte) {
	for position := range table.Positions() {
		cell := table.CellOrEmpty(fabric.MulticastCell{Block: uint16(offset / mad.MulticastBlockSize), Position: position})
		for mask, bit := cell[offset%mad.MulticastBlockSize], 0; mask>>bit != 0; bit++ {
			if mask>>bit&1 != 0 {
				text = fmt.Appendf(text, " 0x%03X ", int(position)*fabric.PortsPerPosition+bit)
			}
		}
	}
	return text
}
