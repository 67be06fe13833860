package check

import (
	"fmt"
	"slices"
	"strings"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/policy/partition"
	"weft/internal/topofile"
)

// endPort is a cabled port of an adapter or router, or a switch's port 0.
type endPort struct {
	node *topofile.Node
	num  ib.PortNum
}

func (e endPort) port() *topofile.Port { return &e.node.Ports[e.num] }

// String is the port's name as the QoS policy has it.
func (e endPort) String() string {
	if e.node.Type == ib.Switch {
		return e.node.Description
	}
	return fmt.Sprintf("%s/P%d", e.node.Description, e.num)
}

type member struct {
	endPort
	standing standing
}

// fabric is a topology's end ports, sorted into partitions.
type fabric struct {
	perType [ib.Router + 1]int
	members map[ib.PKey][]member
}

func endPorts(topology *topofile.Topology) []endPort {
	var ports []endPort
	for i := range topology.Nodes {
		node := &topology.Nodes[i]
		for num := range node.Ports {
			if isSwitch := node.Type == ib.Switch; isSwitch && num == 0 || !isSwitch && node.Ports[num].IsCabled() {
				ports = append(ports, endPort{node, ib.PortNum(num)})
			}
		}
	}
	return ports
}

func (r *report) topology() {
	r.fabric = &fabric{members: map[ib.PKey][]member{}}
	byGUID := map[ib.GUID]endPort{}
	for _, e := range endPorts(r.Topology) {
		guid := e.port().GUID
		byGUID[guid] = e
		r.fabric.perType[e.node.Type]++
		for key, s := range r.standingsOf(partition.Port{GUID: guid, Type: e.node.Type, IsManager: guid == r.Config.GUID}) {
			r.fabric.members[key] = append(r.fabric.members[key], member{e, s})
		}
	}

	r.heading("Topology")
	perType := &r.fabric.perType
	r.line(1, "%s, %s and %s.", countPorts(perType[ib.Adapter], ib.Adapter), countPorts(perType[ib.Switch], ib.Switch), countPorts(perType[ib.Router], ib.Router))
	if manager, found := byGUID[r.Config.GUID]; found {
		r.line(1, "The manager's port is %s.", manager)
	} else if r.Config.GUID != 0 {
		r.line(1, "The manager's port, %s, is not in it, so SELF is left out below.", r.Config.GUID)
	} else {
		r.line(1, "SELF is left out below: name the manager's port with -g.")
	}
	r.line(1, "A topology has no MTUs, so only rates are compared with the groups'.")
	r.unknownGUIDs(byGUID)
}

func countPorts(n int, t ib.NodeType) string {
	if t == ib.Switch {
		return count(n, "switch")
	}
	return count(n, t.String()+" port")
}

func (r *report) unknownGUIDs(known map[ib.GUID]endPort) {
	hints := map[ib.GUID]string{}
	for i := range r.Topology.Nodes {
		node := &r.Topology.Nodes[i]
		if r.Config.Policy.Partitions.Names(node.GUID) {
			hints[node.GUID] = fmt.Sprintf(": it is the node GUID of %s, and a port GUID is needed", node.Description)
		}
	}
	for guid := range r.Config.Policy.Partitions.Named() {
		if _, found := known[guid]; !found {
			r.Warnings.Add(fault.UnknownGUID, "%s names %s, which no cabled port of the topology has%s", r.Config.PartitionFile, guid, hints[guid])
		}
	}
}

func (r *report) fabricMembers(key ib.PKey) {
	members, hasVPorts := r.fabric.members[key], r.vportMembers(key)
	for _, s := range standings {
		var byType [ib.Router + 1][]endPort
		for _, m := range members {
			if m.standing == s {
				byType[m.node.Type] = append(byType[m.node.Type], m.endPort)
			}
		}
		var who []string
		for t, ports := range byType {
			if len(ports) > 0 {
				who = append(who, r.describePorts(ports, ib.NodeType(t)))
			}
		}
		if len(who) > 0 {
			r.line(2, "%s: %s", s, strings.Join(who, ", "))
		}
	}
	if hasVPorts {
		return
	}
	if len(members) == 0 {
		r.line(2, "no members")
	} else if key != ib.DefaultPKey.Partition() && !slices.ContainsFunc(members, func(m member) bool { return m.standing&full != 0 }) {
		r.line(2, "no full member, so none of these can reach another")
	}
}

func (r *report) describePorts(ports []endPort, t ib.NodeType) string {
	if len(ports) == r.fabric.perType[t] && len(ports) > 1 && !r.All {
		return "all " + countPorts(len(ports), t)
	}
	return fmt.Sprintf("%s (%s)", countPorts(len(ports), t), list(r, ports, endPort.String))
}

// tooSlow names the members whose own link is slower than a group.
func (r *report) tooSlow(key ib.PKey, needed ib.Rate) {
	rateOf := func(e endPort) ib.Rate { return ib.RateOf(e.port().Width, e.port().Speed) }
	var slow []endPort
	for _, m := range r.fabric.members[key] {
		if m.node.Type != ib.Switch && rateOf(m.endPort).Mbps() < needed.Mbps() {
			slow = append(slow, m.endPort)
		}
	}
	if len(slow) > 0 {
		r.line(3, "%s could not join, on a link below %s: %s", count(len(slow), "member"), needed,
			list(r, slow, func(e endPort) string { return fmt.Sprintf("%s (%s)", e, rateOf(e)) }))
	}
}
