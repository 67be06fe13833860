package inspect

import (
	"slices"

	"weft/internal/api"
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/nodename"
)

// Machine is a host: the adapters whose names have the same first word.
type Machine struct {
	// Name is an adapter's GUID where IsUnnamed.
	Name      string
	IsUnnamed bool
	// Adapters are in order of name, those that have left the fabric too.
	Adapters []Adapter
	// Rails are the GUIDs of their ports that are on the fabric.
	Rails []ib.GUID
}

// Adapter is one of a Machine's.
type Adapter struct {
	GUID ib.GUID
	Name string
}

// Machines are the hosts of one view. They never change, and do not keep the view alive.
type Machines struct {
	// All are in order of name.
	All    []*Machine
	named  map[string]*Machine
	byNode map[ib.GUID]*Machine
	byPort map[ib.GUID]*Machine
	names  *nodename.Directory
}

// Machines finds the hosts, with those of the missing nodes that are adapters.
func (s *Subnet) Machines(missing []api.Missing) *Machines {
	m := &Machines{named: map[string]*Machine{}, byNode: map[ib.GUID]*Machine{}, byPort: map[ib.GUID]*Machine{}, names: s.directory()}
	var adapters []Adapter
	for _, node := range missing {
		if guid, err := ib.ParseGUID(node.GUID); err == nil && (node.Type == "adapter" || node.Type == "router") {
			adapters = append(adapters, Adapter{guid, node.Name})
		}
	}
	for _, n := range s.AllNodes() {
		if n.Switch == fabric.NoSwitch && NodeType(n) != "aggregation" {
			adapters = append(adapters, Adapter{n.Info.NodeGUID, s.Names.Of(n)})
		}
	}
	slices.SortStableFunc(adapters, func(a, b Adapter) int { return byName(a.Name, b.Name) })
	for _, adapter := range adapters {
		m.add(s, adapter)
	}
	slices.SortStableFunc(m.All, func(a, b *Machine) int { return byName(a.Name, b.Name) })
	return m
}

func (m *Machines) add(s *Subnet, adapter Adapter) {
	name := nodename.Host(adapter.Name)
	// No description may pass for another host's address.
	isUnnamed := name == "" || nodename.IsAddress(name)
	if isUnnamed {
		name = adapter.GUID.String()
	}
	machine := m.named[name]
	if machine == nil {
		machine = &Machine{Name: name, IsUnnamed: isUnnamed}
		m.named[name], m.All = machine, append(m.All, machine)
	}
	machine.Adapters, m.byNode[adapter.GUID] = append(machine.Adapters, adapter), machine
	if id, present := s.FindNode(adapter.GUID); present {
		for _, p := range s.PortsOf(id) {
			if p.IsEnd && p.GUID != 0 {
				machine.Rails, m.byPort[p.GUID] = append(machine.Rails, p.GUID), machine
			}
		}
	}
}

// OfPort is nil for a port that is not on the fabric.
func (m *Machines) OfPort(guid ib.GUID) *Machine { return m.byPort[guid] }

// Find is the hosts that have a node which FindAll gives for one name. s has the view that they were made from.
func (m *Machines) Find(s *Subnet, name string) ([]*Machine, error) {
	s.named = m.names
	named := newSelection()
	if err := s.selectNamed(named, name); err != nil {
		return nil, err
	}
	var found []*Machine
	for guid := range named.Nodes() {
		if machine := m.byNode[guid]; machine != nil && !slices.Contains(found, machine) {
			found = append(found, machine)
		}
	}
	switch exact := m.named[name]; {
	case found == nil:
		return nil, api.Errorf(api.NotFound, "%.80q is no host, but a switch or a part of one; see weft nodes", name)
	case slices.Contains(found, exact):
		// Hosts may differ only in case or domain.
		return []*Machine{exact}, nil
	}
	slices.SortFunc(found, func(a, b *Machine) int { return byName(a.Name, b.Name) })
	return found, nil
}

// FindAll is Find for a Slurm host list too, or for "" all. It has each host once, in the order of the list.
func (m *Machines) FindAll(s *Subnet, list string) (all []*Machine, err error) {
	if list == "" {
		return m.All, nil
	}
	names, err := expand(list)
	seen := map[*Machine]bool{}
	for _, name := range names {
		found, err := m.Find(s, name)
		if err != nil {
			return nil, err
		}
		for _, machine := range found {
			if !seen[machine] {
				seen[machine], all = true, append(all, machine)
			}
		}
	}
	return all, err
}
