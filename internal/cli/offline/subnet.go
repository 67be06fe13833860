package offline

import (
	"errors"
	"fmt"
	"regexp"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/plan"
	"weft/internal/route/graph"
	"weft/internal/topofile"
)

// subnet is one piece of a topology, with LIDs.
type subnet struct {
	plan.Routable
	fabric *fabric.InForce
}

// firstFabric is the piece with the manager's port, if that was named, or else the largest.
func (r *run) firstFabric() (*fabric.InForce, error) {
	t, guid := r.Topology, r.Config.GUID
	p, found := pieceAround(t, guid)
	if !found {
		var err error
		if p, err = largestPiece(t); err != nil {
			return nil, err
		}
		if guid != 0 {
			r.warn(fault.UnknownGUID, "the manager's port, %v, is on no switch of the topology, so another is taken", guid)
		}
	}
	if err := p.checkGUIDs(t); err != nil {
		return nil, err
	}
	return newFabric(t, p, p.manager(t, guid), r.Config.Policy.MaxVLs), nil
}

// planLIDs gives out LIDs as a manager would that took the fabric over.
func (r *run) planLIDs(f *fabric.InForce) error {
	var faults fault.List
	lids := plan.LIDs(f.Fabric, &r.Config.Policy, nil, nil, r.Config.ReassignLIDs, &faults)
	counts := map[fault.Code]int{}
	for _, found := range faults {
		counts[found.Code]++
	}
	if n := counts[fault.LIDsExhausted]; n > 0 {
		return fmt.Errorf("with LMC %d, no LID is left for %s: a subnet has %s", r.Config.Policy.LMC, Count(n, "port"), Count(int(ib.MaxUnicastLID), "LID"))
	}
	if n := counts[fault.LIDChanged]; n > 0 {
		r.warn(fault.LIDChanged, "%s cannot keep the topology's LID, which is another port's or not aligned to the LMC", Count(n, "port"))
	}
	setLIDs(f, lids)
	return nil
}

// newSubnet leaves out the ports that have no LID of their own.
func newSubnet(f *fabric.InForce) (*subnet, error) {
	f.MarkClashingLIDs()
	for id := range f.AllPorts() {
		if !f.Ready(f.Local) && f.IsReadyEnd(id) {
			f.Local = id
		}
	}
	if f.Ready(f.Local) {
		if routable, ok := plan.FindRoutable(f, new(plan.Avoid)); ok {
			return &subnet{Routable: routable, fabric: f}, nil
		}
	}
	return nil, errors.New("no port of the topology has a LID in the dump; are they of the same fabric?")
}

// lids has each end's LIDs by its port GUID.
func (s *subnet) lids() plan.LIDMap {
	lidMap := make(plan.LIDMap, len(s.Graph.Ends))
	for _, end := range s.Graph.Ends {
		lidMap[end.GUID] = ib.LIDRange{Base: end.LID, LMC: end.LMC}
	}
	return lidMap
}

// setLIDs takes away the LID of each end port that is not in the LID map.
func setLIDs(f *fabric.InForce, lidMap plan.LIDMap) {
	for _, p := range f.AllPorts() {
		if p.IsEnd {
			p.Info.LID, p.Info.LMC = lidMap[p.GUID].Base, lidMap[p.GUID].LMC
		}
	}
}

// lacking lists the switches and the hosts among ends that the subnet does not route.
func (s *subnet) lacking(t *topofile.Topology, ends []place) Devices {
	lacking, routed := Devices{Switches: []Device{}, Hosts: []Device{}}, s.lids()
	for _, end := range ends {
		node, guid := &t.Nodes[end.Node], portAt(t, end).GUID
		_, inFabric := s.fabric.FindNode(node.GUID)
		switch _, hasLID := routed[guid]; {
		case node.Type == ib.Switch && !inFabric:
			lacking.Switches = append(lacking.Switches, deviceAt(t, end))
		case isHost(node) && !hasLID:
			lacking.Hosts = append(lacking.Hosts, deviceAt(t, end))
		}
	}
	return lacking
}

func deviceAt(t *topofile.Topology, at place) Device {
	node := &t.Nodes[at.Node]
	return Device{Description: node.Description, NodeGUID: node.GUID.String(), Port: at.Port}
}

func (s *subnet) summary() Summary {
	f := s.fabric
	manager := f.NodeOf(f.Local)
	sum := Summary{
		Switches: len(s.Graph.Switches), SlowCables: s.slowCables(),
		Manager: Device{Description: manager.Description.String(), NodeGUID: manager.Info.NodeGUID.String(), Port: f.Port(f.Local).Num},
	}
	for _, end := range s.Graph.Ends {
		switch end.Kind {
		case graph.Host:
			sum.Hosts++
		case graph.AggregationNode:
			sum.AggregationNodes++
		}
	}
	for id, p := range f.AllPorts() {
		if f.IsInterSwitch(id) && id < p.Peer {
			sum.Cables++
		}
	}
	return sum
}

var guidInText = regexp.MustCompile(`\(?0x[0-9a-f]{16}`)

// withNames puts descriptions to the GUIDs in a text that have none.
func (s *subnet) withNames(text string) string {
	if text == "" {
		return ""
	}
	nodes := map[string]*fabric.Node{}
	for id, p := range s.fabric.AllPorts() {
		if node := s.fabric.NodeOf(id); p.IsEnd {
			nodes[p.GUID.String()], nodes[node.Info.NodeGUID.String()] = node, node
		}
	}
	return guidInText.ReplaceAllStringFunc(text, func(guid string) string {
		if node := nodes[guid]; node != nil && node.Description.String() != "" {
			return fmt.Sprintf("%s (%s)", node.Description.String(), guid)
		}
		return guid
	})
}
