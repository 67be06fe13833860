package inspect

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"weft/internal/api"
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/nodename"
)

// Selection is some nodes and ports, present or not.
type Selection struct {
	nodes map[ib.GUID]bool
	ports map[ib.NodePort]bool
}

// Has reports whether the port or its node is selected.
func (s Selection) Has(port ib.NodePort) bool { return s.nodes[port.Node] || s.ports[port] }

// Nodes are those that are selected, or have a port that is.
func (s Selection) Nodes() map[ib.GUID]bool {
	nodes := maps.Clone(s.nodes)
	for port := range s.ports {
		nodes[port.Node] = true
	}
	return nodes
}

// Touches is Has, but takes port 0 for a whole node, of which one port is enough.
func (s Selection) Touches(port ib.NodePort) bool {
	for selected := range s.ports {
		if port.Port == 0 && selected.Node == port.Node {
			return true
		}
	}
	return s.Has(port)
}

// FindAll is Find for a question that can be answered for several nodes, and changes nothing. It also takes a Slurm host
// list, a name that several nodes share, as a machine's adapters and a director's chips do, and nodes whose links are down.
func (s *Subnet) FindAll(name string) (Selection, error) {
	listed, err := expand(name)
	if err != nil {
		return Selection{}, err
	}
	all, seen := newSelection(), map[string]bool{}
	for _, one := range listed {
		if key := nodename.Key(one); !seen[key] {
			seen[key] = true
			if err := s.selectNamed(all, one); err != nil {
				return Selection{}, err
			}
		}
	}
	return all, nil
}

func newSelection() Selection { return Selection{map[ib.GUID]bool{}, map[ib.NodePort]bool{}} }

// expand gives the names of a host list, or else the one name.
func expand(name string) ([]string, error) {
	listed, err := nodename.Expand(name)
	switch {
	case err != nil:
		return nil, api.Errorf(api.Invalid, "cannot read the hosts: %s", ib.Printable(err.Error()))
	case listed == nil:
		return []string{name}, nil
	}
	return listed, nil
}

// selectNamed drops a domain that no node has, as a scheduler's names often have one that descriptions lack.
func (s *Subnet) selectNamed(all Selection, name string) error {
	err := s.selectAsWritten(all, name)
	if short := nodename.WithoutDomain(name); isNotFound(err) && short != name && !strings.ContainsAny(name, " :") && s.isOnlyAName(short) && s.selectAsWritten(all, short) == nil {
		return nil
	}
	return err
}

func (s *Subnet) selectAsWritten(all Selection, name string) error {
	place, err := s.Locate(name)
	switch {
	case err == nil && place.Port != fabric.NoPort:
		all.ports[s.NameOf(place.Port)] = true
		return nil
	case err == nil:
		all.nodes[s.Node(place.Node).Info.NodeGUID] = true
		return nil
	case !isNotFound(err) && !s.isOnlyAName(name):
		return err
	}
	for _, guid := range s.directory().Called(name) {
		if _, present := s.FindNode(guid); present {
			all.nodes[guid], err = true, nil
		}
	}
	for _, link := range s.linksOfGone(name) {
		guid, _ := nodename.AsGUID(link.A.Node)
		all.nodes[guid], err = true, nil
	}
	return err
}

// isOnlyAName is false for one that may also be an address or a port.
func (s *Subnet) isOnlyAName(name string) bool {
	_, _, hasPort := nodename.CutPort(name)
	return !hasPort && len(s.byNumber(name)) == 0
}

// findOrFirstAdapter lets a machine's name stand for its first adapter, in an answer that says which that is.
func (s *Subnet) findOrFirstAdapter(name string) (Place, error) {
	place, err := s.Locate(name)
	if err == nil || isNotFound(err) || !s.isOnlyAName(name) {
		return place, err
	}
	adapters := slices.DeleteFunc(s.byName(name), candidate.isGone)
	label := func(c candidate) string { return s.Names.Of(s.Node(c.Node)) }
	slices.SortFunc(adapters, func(a, b candidate) int { return cmp.Or(byName(label(a), label(b)), cmp.Compare(a.Node, b.Node)) })
	for i, c := range adapters {
		host := nodename.Host(label(c))
		isAdapterOfHost := s.Node(c.Node).Switch == fabric.NoSwitch && host != "" && nodename.Key(host) != nodename.Key(label(c))
		if !isAdapterOfHost || i > 0 && label(c) == label(adapters[i-1]) {
			return place, err
		}
	}
	return adapters[0].Place, nil
}
