package inspect

import (
	"slices"

	"weft/internal/api"
	"weft/internal/fabric"
	"weft/internal/ib"
)

// DescribeHost has what the view knows of a machine's ports. annotate is as for ListLinks.
func (s *Subnet) DescribeHost(m *Machine, annotate func(link *api.Link, from fabric.PortID)) api.Host {
	host := api.Host{Name: m.Name, Ports: []api.HostPort{}}
	for _, adapter := range m.Adapters {
		var ports []api.HostPort
		if node, present := s.FindNode(adapter.GUID); present {
			for id, p := range s.PortsOf(node) {
				if p.Num != 0 {
					ports = append(ports, s.hostPort(id, annotate))
				}
			}
		}
		for _, link := range s.linksOfGone(adapter.GUID.String()) {
			port := api.HostPort{End: link.A, State: link.State, Link: &link, Partitions: []api.HostPartition{}, Refusals: []api.Refusal{}}
			link.A, link.B = link.B, link.A
			annotate(&link, fabric.NoPort)
			ports = append(slices.DeleteFunc(ports, func(p api.HostPort) bool { return p.Port == port.Port }), port)
		}
		slices.SortFunc(ports, func(a, b api.HostPort) int { return a.Port - b.Port })
		host.Ports = append(host.Ports, ports...)
	}
	return host
}

func (s *Subnet) hostPort(id fabric.PortID, annotate func(link *api.Link, from fabric.PortID)) api.HostPort {
	p := s.Port(id)
	port := api.HostPort{End: s.End(id), State: s.portState(id), Partitions: []api.HostPartition{}, Refusals: []api.Refusal{}}
	if p.Peer != fabric.NoPort {
		port.Link = new(s.Link(p.Peer))
		annotate(port.Link, p.Peer)
	}
	if !p.IsEnd {
		return port
	}
	port.GUID, port.LID = p.GUID.String(), int(p.Info.LID)
	port.Partitions, port.Virtual = s.partitionsOf(s.Keys(id)), s.virtual(id)
	return port
}

func (s *Subnet) partitionsOf(keys []ib.PKey) []api.HostPartition {
	partitions := []api.HostPartition{}
	for _, key := range keys {
		in := api.HostPartition{PKey: key.Partition().String(), Name: s.partitionName(key), Membership: Membership(keys, key)}
		if key.IsValid() && !slices.Contains(partitions, in) {
			partitions = append(partitions, in)
		}
	}
	return partitions
}

func (s *Subnet) partitionName(key ib.PKey) string {
	if s.Policy.Partitions == nil || s.Policy.Partitions.Find(key) == nil {
		return ""
	}
	return ib.Printable(s.Policy.Partitions.Find(key).Name)
}

// portState does not call an adapter's port down only because discovery has not reached it. It may be on another subnet.
func (s *Subnet) portState(id fabric.PortID) string {
	if !s.OnSwitch(id) && !s.Port(id).IsEnd {
		return api.UnknownState
	}
	return StateName(s.Port(id).Info.State)
}
