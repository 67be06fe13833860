package topofile

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"weft/internal/ib"
)

// Write prints t in ibnetdiscover's format, which Parse and ibsim both load.
// The format has no place for the GUID or LID of an adapter's port that has no cable.
func (t *Topology) Write(w io.Writer) error {
	for i := range t.Nodes {
		if err := checkID(t.Nodes[i].ID); err != nil {
			return err
		}
	}
	out := bufio.NewWriter(w)
	for i := range t.Nodes {
		node := &t.Nodes[i]
		writeNode(out, node)
		for number := range node.Ports {
			if node.Ports[number].IsCabled() {
				t.writePort(out, node, ib.PortNum(number))
			}
		}
		fmt.Fprintln(out)
	}
	return out.Flush()
}

func writeNode(out *bufio.Writer, n *Node) {
	fmt.Fprintf(out, "vendid=%#x\ndevid=%#x\nsysimgguid=%#x\n", n.VendorID, n.DeviceID, uint64(n.SystemImageGUID))
	header := fmt.Sprintf("%d \"%s\"\t\t# \"%s\"", n.NumPorts(), n.ID, cleanDescription(n.Description))
	switch n.Type {
	case ib.Switch:
		port0, kind := &n.Ports[0], "base"
		if n.EnhancedPort0 {
			kind = "enhanced"
		}
		fmt.Fprintf(out, "switchguid=%#x(%x)\nSwitch\t%s %s port 0 lid %d lmc %d\n",
			uint64(n.GUID), uint64(port0.GUID), header, kind, port0.LID, port0.LMC)
	case ib.Router:
		fmt.Fprintf(out, "rtguid=%#x\nRt\t%s\n", uint64(n.GUID), header)
	default:
		fmt.Fprintf(out, "caguid=%#x\nCa\t%s\n", uint64(n.GUID), header)
	}
}

// writePort stays within ibsim's 255 bytes a line, as IDs and descriptions have at most 64.
func (t *Topology) writePort(out *bufio.Writer, n *Node, number ib.PortNum) {
	port := &n.Ports[number]
	peer := &t.Nodes[port.Peer.Node]
	fmt.Fprintf(out, "[%d]%s\t\"%s\"[%d]%s\t\t# ", number, portGUID(n, number), peer.ID, port.Peer.Port, portGUID(peer, port.Peer.Port))
	if n.Type != ib.Switch {
		fmt.Fprintf(out, "lid %d lmc %d ", port.LID, port.LMC)
	}
	peerLID := peer.Ports[port.Peer.Port].LID
	if peer.Type == ib.Switch {
		peerLID = peer.Ports[0].LID
	}
	// ibsim would take "w=9" in the peer's description for an option.
	fmt.Fprintf(out, "\"%s\" lid %d", strings.ReplaceAll(cleanDescription(peer.Description), "=", ":"), peerLID)
	if port.Width.Lanes() != 0 && port.Speed.LaneMbps() != 0 {
		fmt.Fprintf(out, " %s%s", port.Width, port.Speed)
		if n.Type == ib.Router {
			// ibsim reads only the options on a router's line.
			speeds := speedsUpTo(min(port.Speed, ib.HDR))
			fmt.Fprintf(out, " w=%d s=%d e=%d", port.Width, speeds>>ib.SDR&baseSpeeds, speeds>>ib.FDR)
		}
	}
	fmt.Fprintln(out)
}

func portGUID(n *Node, number ib.PortNum) string {
	if n.Type == ib.Switch {
		return ""
	}
	return fmt.Sprintf("(%x)", uint64(n.Ports[number].GUID))
}
