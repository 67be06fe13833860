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
	"weft/internal/nodename"
)

// maxCandidates is how many of the nodes that share a name are listed.
const maxCandidates = 4

// Place is a node, or one of its ports.
type Place struct {
	Node fabric.NodeID
	// Port is fabric.NoPort for the whole node. A port's GUID or LID names that port, unless it is a switch's.
	Port fabric.PortID
	// VPort is 0 unless one of the port's vports was named.
	VPort ib.VPortIndex
}

// Endpoint is for a place that has a Port.
func (p Place) Endpoint() fabric.Endpoint { return fabric.Endpoint{Port: p.Port, Index: p.VPort} }

// candidate is a node that a name could mean. gone describes one that is not on the fabric.
type candidate struct {
	Place
	gone string
}

func (c candidate) isGone() bool { return c.gone != "" }

// Find is Locate for what acts on a node or a link. It refuses a vport, whose host would be hit.
func (s *Subnet) Find(name string) (Place, error) {
	place, err := s.Locate(name)
	if place.VPort != 0 {
		return Place{}, api.Errorf(api.Invalid, "%.80q is %s, and this would act on that physical port and all its vports; if that is meant, name it as %v:%d",
			name, s.endpointName(place.Endpoint()), s.Node(place.Node).Info.NodeGUID, s.Port(place.Port).Num)
	}
	return place, err
}

// Locate also takes a vport's GUID or LID. Hosts choose those GUIDs, so one counts only where the name means nothing else.
func (s *Subnet) Locate(name string) (Place, error) {
	place, err := s.findPhysical(name)
	if !isNotFound(err) {
		return place, err
	}
	if e := s.findVPort(name); e.IsVirtual() && len(s.linksOfGone(name)) == 0 && len(s.candidates(name)) == 0 {
		return Place{Node: s.Port(e.Port).Node, Port: e.Port, VPort: e.Index}, nil
	}
	return place, err
}

// findPhysical takes NODE or NODE:PORT. A node is named by a GUID or GID, by a LID with or without "lid:", or by what
// nodename.Fits its name or description. Hosts choose their descriptions, so one never counts where the
// name is a GUID, lid:N or in the node name map, and a name that can be read in two ways is refused.
func (s *Subnet) findPhysical(name string) (Place, error) {
	node, number, hasPort := nodename.CutPort(name)
	var whole, ofPort []candidate
	if hasPort {
		ofPort = s.candidates(node)
	}
	if !hasPort || !nodename.IsAddress(node) && !s.isMapped(node) || s.isMapped(name) {
		whole = s.candidates(name)
	}
	found := slices.Concat(whole, ofPort)
	switch {
	case len(found) == 0:
		return Place{}, api.Errorf(api.NotFound, "no node on the fabric is called %.80q; give a description, GUID or LID, as weft nodes lists them", name)
	case !slices.ContainsFunc(found, func(c candidate) bool { return c.gone == "" }):
		return Place{}, api.Errorf(api.NotFound, "no node on the fabric is called %.80q: that is %s", name, found[0].gone)
	case len(found) > 1:
		return Place{}, s.ambiguous(name, found)
	case len(whole) == 1:
		return whole[0].Place, nil
	}
	n := s.Node(found[0].Node)
	if number > n.Info.NumPorts || number == 0 && n.Switch == fabric.NoSwitch {
		return Place{}, api.Errorf(api.NotFound, "%s has no port %d: it has %d", s.Names.Of(n), number, n.Info.NumPorts)
	}
	return Place{Node: found[0].Node, Port: n.Port0 + fabric.PortID(number)}, nil
}

func isNotFound(err error) bool {
	refusal, ok := errors.AsType[*api.Error](err)
	return ok && refusal.Kind == api.NotFound
}

// candidates has each node once.
func (s *Subnet) candidates(name string) []candidate {
	found := s.byNumber(name)
	if nodename.IsAddress(name) {
		return found
	}
	byNumber := len(found)
	for _, c := range s.byName(name) {
		if c.gone != "" || byNumber == 0 || found[0].Node != c.Node {
			found = append(found, c)
		}
	}
	return found
}

func (s *Subnet) byNumber(name string) (found []candidate) {
	port := fabric.NoPort
	if guid, isGUID := nodename.AsGUID(name); isGUID {
		if id, known := s.FindNode(guid); known {
			found = append(found, candidate{Place: Place{Node: id, Port: fabric.NoPort}})
		}
		port = s.FindEnd(guid)
	} else if lid, err := strconv.ParseUint(strings.TrimPrefix(name, "lid:"), 10, 16); err == nil {
		port = s.ByLID(ib.LID(lid))
	}
	switch {
	case port == fabric.NoPort || len(found) > 0 && found[0].Node == s.Port(port).Node:
		return found
	case s.OnSwitch(port):
		return append(found, candidate{Place: Place{Node: s.Port(port).Node, Port: fabric.NoPort}})
	default:
		return append(found, candidate{Place: Place{Node: s.Port(port).Node, Port: port}})
	}
}

func (s *Subnet) directory() *nodename.Directory {
	if s.named == nil {
		s.named = nodename.NewDirectory(s.Names)
		for id := range s.AllNodes() {
			s.named.Describe(s.Node(id).Info.NodeGUID, s.Node(id).Description.String())
		}
	}
	return s.named
}

func (s *Subnet) isMapped(name string) bool {
	return len(s.Names) > 0 && len(s.directory().Mapped(name)) > 0
}

// byName includes the nodes that are away, since another could take their names meanwhile.
func (s *Subnet) byName(name string) (found []candidate) {
	away := func(text string, guid ib.GUID) candidate {
		return candidate{gone: fmt.Sprintf("%s (%v, absent)", text, guid)}
	}
	for _, guid := range s.directory().Called(name) {
		if id, present := s.FindNode(guid); present {
			found = append(found, candidate{Place: Place{Node: id, Port: fabric.NoPort}})
		} else {
			found = append(found, away(s.Names[guid], guid))
		}
	}
	if s.isMapped(name) {
		// A map may still list the adapter that one of these has replaced.
		if present := slices.DeleteFunc(slices.Clone(found), candidate.isGone); len(present) > 0 {
			return present
		}
		return found
	}
	for _, link := range s.linksOfGone(name) {
		guid, _ := nodename.AsGUID(link.A.Node)
		if _, present := s.FindNode(guid); !present && !slices.Contains(found, away(link.A.Name, guid)) {
			found = append(found, away(link.A.Name, guid))
		}
	}
	return found
}

func (s *Subnet) ambiguous(name string, found []candidate) error {
	var some []string
	for _, c := range found[:min(len(found), maxCandidates)] {
		if c.gone != "" {
			some = append(some, c.gone)
			continue
		}
		node := s.summary(c.Node)
		some = append(some, fmt.Sprintf("%s (%s, lid:%d)", node.Name, node.GUID, node.LID))
	}
	return api.Errorf(api.Invalid, "%.80q is ambiguous: it fits %d nodes, such as %s; give a GUID or lid:N", name, len(found), strings.Join(some, ", "))
}
