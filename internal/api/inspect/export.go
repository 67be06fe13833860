package inspect

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"weft/internal/api"
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/topofile"
)

// Export writes the topology in one of api.TopologyFormats. It writes nothing for another format.
func (s *Subnet) Export(w io.Writer, format string) error {
	out := bufio.NewWriter(w)
	switch format {
	case "ibnetdiscover", "":
		return s.topology().Write(w)
	case "dot":
		s.writeDOT(out)
	case "slurm":
		s.slurmTree().WriteTree(out)
	case "slurm-block":
		s.slurmTree().WriteBlocks(out)
	case "slurm-yaml":
		s.slurmTree().WriteYAML(out)
	default:
		return api.Errorf(api.Invalid, "there is no format %.40q; there are %s", format, strings.Join(api.TopologyFormats, ", "))
	}
	return out.Flush()
}

func (s *Subnet) topology() *topofile.Topology {
	t, index := &topofile.Topology{}, map[fabric.NodeID]int{}
	for id := range s.AllNodes() {
		index[id] = len(index)
	}
	for id := range s.AllNodes() {
		n := s.Node(id)
		prefix := map[ib.NodeType]string{ib.Switch: "S", ib.Adapter: "H", ib.Router: "R"}[n.Info.Type]
		node := topofile.Node{
			ID: fmt.Sprintf("%s-%016x", prefix, uint64(n.Info.NodeGUID)), Description: s.Names.Of(n), Type: n.Info.Type, GUID: n.Info.NodeGUID,
			SystemImageGUID: n.Info.SystemImageGUID, VendorID: n.Info.VendorID, DeviceID: n.Info.DeviceID,
			EnhancedPort0: n.Switch != fabric.NoSwitch && s.Switches[n.Switch].Info.EnhancedPort0,
		}
		for portID, p := range s.PortsOf(id) {
			end := s.Port(s.EndOf(portID))
			port := topofile.Port{GUID: end.GUID, LID: end.Info.LID, LMC: end.Info.LMC}
			if p.Peer != fabric.NoPort {
				port.Peer = topofile.Peer{Node: index[s.Port(p.Peer).Node], Port: s.Port(p.Peer).Num}
				port.Width, port.Speed = p.Info.WidthActive, s.Speed(portID)
			}
			node.Ports = append(node.Ports, port)
		}
		t.Nodes = append(t.Nodes, node)
	}
	return t
}

// inDOT keeps a label from ending its string, and from Graphviz's escapes and entities.
var inDOT = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")

func (s *Subnet) writeDOT(out io.Writer) {
	fmt.Fprintln(out, "graph fabric {")
	for id := range s.AllNodes() {
		node, shape := s.Node(id), "ellipse"
		if node.Switch != fabric.NoSwitch {
			shape = "box"
		}
		fmt.Fprintf(out, "  \"%v\" [label=\"%s\", shape=%s];\n", node.Info.NodeGUID, inDOT.Replace(s.Names.Of(node)), shape)
	}
	for id := range s.AllPorts() {
		if s.IsFirstEnd(id) {
			link := s.Link(id)
			fmt.Fprintf(out, "  \"%s\" -- \"%s\" [taillabel=\"%d\", headlabel=\"%d\", tooltip=\"%s\"];\n", link.A.Node, link.B.Node, link.A.Port, link.B.Port, link.Speed)
		}
	}
	fmt.Fprintln(out, "}")
}
