// Package inspect answers an operator's questions from a published view. It does no I/O.
package inspect

import (
	"cmp"
	"fmt"
	"strings"

	"weft/internal/api"
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/nodename"
	"weft/internal/plan"
	"weft/internal/sa"
)

// Names is the node name map.
type Names map[ib.GUID]string

// Of is a node as people know it.
func (n Names) Of(node *fabric.Node) string {
	if name := cmp.Or(n[node.Info.NodeGUID], node.Description.String()); name != "" {
		return name
	}
	return node.Info.NodeGUID.String()
}

// End is one of a node's ports.
func (n Names) End(node *fabric.Node, port ib.PortNum) api.End {
	return api.End{Node: node.Info.NodeGUID.String(), Name: n.Of(node), Port: int(port)}
}

// Subnet is a view, and what is remembered beside it. It serves one goroutine.
type Subnet struct {
	*sa.View
	Names Names
	// Down are the links that have gone.
	Down []api.Link
	// Missing are the nodes that have. Only Export needs them.
	Missing []api.Missing

	// These are made on first use.
	named    *nodename.Directory
	down     *downLinks
	unserved map[ib.GUID]fabric.Endpoint
}

// End is a port as the API has it.
func (s *Subnet) End(id fabric.PortID) api.End { return s.Names.End(s.NodeOf(id), s.Port(id).Num) }

func (s *Subnet) portName(id fabric.PortID) string { return EndName(s.End(id)) }

// EndName is a port in a sentence. Port 0 stands for its switch.
func EndName(e api.End) string {
	if e.Port == 0 {
		return e.Name
	}
	return fmt.Sprintf("%s port %d", e.Name, e.Port)
}

// NodeType is as api.Node has it.
func NodeType(node *fabric.Node) string {
	switch {
	case node.Info.Type == ib.Switch:
		return "switch"
	case node.Info.Type == ib.Router:
		return "router"
	case plan.IsAggregationNode(node.Description.String()):
		return "aggregation"
	default:
		return "adapter"
	}
}

// StateName is a port's state as the API has it.
func StateName(state ib.PortState) string {
	return strings.ToLower(min(max(state, ib.StateDown), ib.StateActive).String())
}

func gbps(rate ib.Rate) float64 { return float64(rate.Mbps()) / 1000 }

func (s *Subnet) speed(id fabric.PortID) string {
	return fabric.WidthAndSpeed{Width: s.Port(id).Info.WidthActive, Speed: s.Speed(id)}.String()
}

// Count gives the switches, the hosts' ports and the links.
func (s *Subnet) Count() (switches, hosts, links int) {
	for id, p := range s.AllPorts() {
		if p.Peer > id {
			links++
		}
		if p.IsEnd && p.Num != 0 && NodeType(s.NodeOf(id)) != "aggregation" {
			hosts++
		}
	}
	return len(s.Switches), hosts, links
}

// byName orders names as people do: node9 before node10.
func byName(a, b string) int {
	for a != "" && b != "" {
		x, y := digits(a), digits(b)
		if x == "" || y == "" {
			x, y = a[:1], b[:1]
		}
		trimmedX, trimmedY := strings.TrimLeft(x, "0"), strings.TrimLeft(y, "0")
		if digits(x) == "" || digits(y) == "" {
			trimmedX, trimmedY = x, y
		}
		if order := cmp.Or(len(trimmedX)-len(trimmedY), strings.Compare(trimmedX, trimmedY)); order != 0 {
			return order
		}
		a, b = a[len(x):], b[len(y):]
	}
	return len(a) - len(b)
}

func digits(text string) string { return text[:len(text)-len(strings.TrimLeft(text, "0123456789"))] }

func compareEnds(a, b api.End) int {
	return cmp.Or(byName(a.Name, b.Name), strings.Compare(a.Node, b.Node), a.Port-b.Port)
}
