package inspect

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"weft/internal/api"
	"weft/internal/fabric"
	"weft/internal/ib"
)

// maxCandidates is how many of the nodes that share a name are listed.
const maxCandidates = 4

// Place is a node, or one of its ports.
type Place struct {
	Node fabric.NodeID
	// Port is fabric.NoPort for the whole node. A port's GUID or LID names that port, unless it is a switch's.
	Port fabric.PortID
}

// Find takes NODE or NODE:PORT. A node is named by a GUID, by a LID with or without "lid:", by its
// name or description, or by the first word of that. Numbers come first, since hosts choose their descriptions.
func (s *Subnet) Find(name string) (Place, error) {
	place, err := s.findNode(name)
	i := strings.LastIndexByte(name, ':')
	if !isNotFound(err) || i < 0 {
		return place, err
	}
	number, badNumber := strconv.ParseUint(name[i+1:], 10, 8)
	if badNumber != nil || name[:i] == "lid" {
		return place, err
	}
	if place, err = s.findNode(name[:i]); err != nil {
		return place, err
	}
	node := &s.Nodes[place.Node]
	if number > uint64(node.Info.NumPorts) || number == 0 && node.Switch == fabric.NoSwitch {
		return place, api.Errorf(api.NotFound, "%s has no port %d: it has %d", s.Names.Of(node), number, node.Info.NumPorts)
	}
	place.Port = node.Port0 + fabric.PortID(number)
	return place, nil
}

func isNotFound(err error) bool {
	refusal, ok := errors.AsType[*api.Error](err)
	return ok && refusal.Kind == api.NotFound
}

func (s *Subnet) findNode(name string) (Place, error) {
	if place, found := s.findByNumber(name); found {
		return place, nil
	}
	firstWord := func(text string) string { word, _, _ := strings.Cut(text, " "); return word }
	for _, matches := range []func(text string) bool{
		func(text string) bool { return text == name },
		func(text string) bool {
			return strings.EqualFold(text, name) || strings.EqualFold(firstWord(text), name)
		},
	} {
		var found []fabric.NodeID
		for id := range s.Nodes {
			if node := &s.Nodes[id]; name != "" && (matches(s.Names.Of(node)) || matches(node.Description.String())) {
				found = append(found, fabric.NodeID(id))
			}
		}
		if len(found) == 1 {
			return Place{found[0], fabric.NoPort}, nil
		} else if len(found) > 1 {
			return Place{}, s.ambiguous(name, found)
		}
	}
	return Place{}, api.Errorf(api.NotFound, "no node on the fabric is called %.80q; give a description, GUID or LID, as weft nodes lists them", name)
}

func (s *Subnet) findByNumber(name string) (Place, bool) {
	port := fabric.NoPort
	digits, isHex := strings.CutPrefix(strings.ToLower(name), "0x")
	if guid, err := strconv.ParseUint(digits, 16, 64); err == nil && guid != 0 && (isHex || len(digits) == 16) {
		if id, found := s.FindNode(ib.GUID(guid)); found {
			return Place{id, fabric.NoPort}, true
		}
		port = fabric.PortID(slices.IndexFunc(s.Ports, func(p fabric.Port) bool { return p.IsEnd && p.GUID == ib.GUID(guid) }))
	}
	if lid, err := strconv.ParseUint(strings.TrimPrefix(name, "lid:"), 10, 16); err == nil {
		port = s.ByLID(ib.LID(lid))
	}
	switch {
	case port == fabric.NoPort:
		return Place{}, false
	case s.OnSwitch(port):
		return Place{s.Ports[port].Node, fabric.NoPort}, true
	default:
		return Place{s.Ports[port].Node, port}, true
	}
}

func (s *Subnet) ambiguous(name string, found []fabric.NodeID) error {
	var some []string
	for _, id := range found[:min(len(found), maxCandidates)] {
		some = append(some, fmt.Sprintf("%s (%v)", s.Names.Of(&s.Nodes[id]), s.Nodes[id].Info.NodeGUID))
	}
	return api.Errorf(api.Invalid, "%d nodes are called %.80q, such as %s; give the whole name or the GUID", len(found), name, strings.Join(some, ", "))
}
