package bench_test

import (
	"slices"
	"strings"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
	"weft/internal/topofile"
)

// keepEndPorts unplugs hosts, evenly spread, until that many end ports are left.
func (s *subnet) keepEndPorts(ports int) {
	spare, all := len(s.topology.Nodes)-ports, len(s.hosts)
	if spare < 0 || spare >= all {
		s.Fatalf("%d nodes cannot be cut down to %d", len(s.topology.Nodes), ports)
	}
	var kept []*topofile.Node
	for i, host := range s.hosts {
		if (i+1)*spare/all == i*spare/all {
			kept = append(kept, host)
		} else {
			s.must(s.Unlink(host.ID, 1))
		}
	}
	s.hosts = kept
}

// measureOnePortTooMany watches for so long that the manager leaves the fabric alone.
func (s *subnet) measureOnePortTooMany(lids int, watch time.Duration) {
	s.keepEndPorts(lids + 1)
	s.start(string(fault.LIDsExhausted))
	discovered := s.Stats().GetsByAttr[mad.AttrNodeInfo]
	end := time.Now().Add(watch)

	var served, left []sim.NodeState
	for _, host := range s.hosts {
		node, err := s.InspectNode(host.ID)
		if s.must(err); node.Ports[1].Info.State == ib.StateActive {
			served = append(served, node)
		} else {
			left = append(left, node)
		}
	}
	s.figures.addCount("Hosts that are Active", true, int64(len(served)))
	s.figures.addCount("Hosts left without a LID", true, int64(len(left)))
	if alarm := s.wantAlarms(fault.LIDsExhausted)[0]; len(left) != 1 || !strings.Contains(alarm, left[0].ID+" ") {
		s.Fatalf("%d hosts are not Active, and the alarm is: %s", len(left), alarm)
	}
	for _, sampled := range samples(served) {
		for _, other := range served {
			s.wantRoute(&sampled, &other)
			s.wantRoute(&other, &sampled)
		}
	}
	if undone := slices.DeleteFunc(s.Unfinished(), func(v sim.Violation) bool { return v.Rule == sim.RuleNotActive }); len(undone) > 0 {
		s.Errorf("the simulator finds work undone: %v", undone)
	}
	if time.Sleep(time.Until(end)); s.Stats().GetsByAttr[mad.AttrNodeInfo] != discovered {
		s.Error("the manager keeps on sweeping")
	}
}

func (s *subnet) wantRoute(from, to *sim.NodeState) {
	outcome := s.SendDatagram(from.ID, 1, sim.Datagram{DLID: to.Ports[1].Info.LID, PKey: ib.DefaultPKey})
	if len(outcome.Delivered) != 1 || outcome.Delivered[0].Node != to.ID {
		s.Fatalf("%s does not reach %s: %+v", from.ID, to.ID, outcome)
	}
}
