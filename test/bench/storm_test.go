package bench_test

import (
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/satest"
	"weft/internal/sim"
	"weft/internal/topofile"
	"weft/internal/transport"
)

// storm is the outcome of every host's joining its IPoIB groups at once.
type storm struct {
	// members has a host once for each MLID that it was given.
	members                   map[ib.LID][]*ipoibHost
	granted, refused, repeats int64
}

func (s *subnet) attach(node *topofile.Node) *ipoibHost {
	port, err := s.Attach(node.ID, 1, transport.Client)
	s.must(err)
	info := port.PortInfo(0)
	return &ipoibHost{
		name: node.ID, leaf: s.topology.Nodes[node.Ports[1].Peer.Node].ID, port: port, gid: ib.MakeGID(info.Prefix, port.NodeInfo().PortGUID),
		sa: transport.Address{LID: info.MasterSMLID, SL: info.MasterSMSL, QP: ib.QP1, PKeyIndex: port.DefaultPKeyIndex()},
	}
}

// storm takes no refusal but "no resources".
func (s *subnet) storm() storm {
	var hosts []*ipoibHost
	for _, node := range s.hosts {
		hosts = append(hosts, s.attach(node))
	}
	var joins errgroup.Group
	gate := make(chan struct{})
	for _, h := range hosts {
		joins.Go(func() error { <-gate; return h.start() })
	}
	defer time.AfterFunc(*limitFlag, s.Close).Stop()
	began, cpu, before := time.Now(), s.manager.CPU(), s.Stats()
	close(gate)
	if err := joins.Wait(); err != nil {
		s.Fatalf("a host got no answer: %v\n%s", err, s.manager.Tail())
	}
	s.figures.addTime("All hosts join, until the last has its answers", true, time.Since(began))
	result := s.tally(hosts)
	for mlid, members := range result.members {
		// From a switch, a packet also reaches a group's only member.
		for !s.reachesOnce(members[0].leaf, mlid, members) {
			if time.Sleep(50 * time.Millisecond); time.Since(began) > *limitFlag {
				s.Fatalf("MLID %#x does not reach its %d members once each:\n%s", uint16(mlid), len(members), s.manager.Tail())
			}
		}
	}
	s.figures.addTime("The same, until the switches hold every tree", true, time.Since(began))
	s.figures.addTime("The manager's processor time in the joins", true, s.manager.CPU()-cpu)
	s.figures.addCount("Joins granted", true, result.granted)
	s.figures.addCount("Joins refused for want of an MLID", true, result.refused)
	s.figures.addCount("Requests that hosts repeated", true, result.repeats)
	s.figures.addCount("MLIDs in use", true, int64(len(result.members)))
	s.figures.addCount("Sets for the trees", true, int64(s.Stats().Sets-before.Sets))
	s.wantService(result)
	s.figures.addBytes("The manager's peak memory in all of this", true, s.manager.PeakMemory())
	return result
}

func (s *subnet) tally(hosts []*ipoibHost) storm {
	result := storm{members: map[ib.LID][]*ipoibHost{}}
	for _, h := range hosts {
		result.repeats += h.repeats.Load()
		for _, answer := range h.answers {
			switch mlid := answer.group.MLID; answer.status {
			case mad.StatusOK:
				result.granted++
				result.members[mlid] = append(result.members[mlid], h)
			case mad.StatusNoResources:
				result.refused++
			default:
				s.Fatalf("a join of %s was refused: %v", h.name, answer.status)
			}
		}
	}
	return result
}

// reachesOnce reports whether a packet comes to each member but its sender once, and to nobody else.
func (s *subnet) reachesOnce(sender string, mlid ib.LID, members []*ipoibHost) bool {
	outcome := s.SendDatagram(sender, 0, sim.Datagram{DLID: mlid, PKey: ib.DefaultPKey})
	s.must(outcome.Err)
	owed := make(map[string]bool, len(members))
	for _, h := range members {
		owed[h.name] = true
	}
	delete(owed, sender)
	for _, delivery := range outcome.Delivered {
		if !owed[delivery.Node] {
			return false
		}
		delete(owed, delivery.Node)
	}
	return len(owed) == 0 && len(outcome.Dropped) == 0
}

// wantService has some members send to their groups, and ask the manager for a path.
func (s *subnet) wantService(result storm) {
	for _, mlid := range slices.Compact(samples(slices.Sorted(maps.Keys(result.members)))) {
		members := result.members[mlid]
		for _, h := range samples(members) {
			if !s.reachesOnce(h.name, mlid, members) {
				s.Errorf("what %s sends to MLID %#x does not reach the other %d members once each", h.name, uint16(mlid), len(members)-1)
			}
		}
	}
	from, to := s.attach(s.hosts[len(s.hosts)-1]), s.attach(s.hosts[0])
	_, err := satest.Get(satest.New(from.port, from.sa.LID), mad.PathRecord{SGID: from.gid, DGID: to.gid}, mad.PathSGID|mad.PathDGID)
	s.must(err)
	s.home.Command("status")
	if unfinished := s.Unfinished(); len(unfinished) > 0 {
		s.Errorf("the simulator finds work undone: %v", unfinished)
	}
	// A Set is repeated if a busy machine makes its answer late.
	if broken := slices.DeleteFunc(s.Violations(), func(v sim.Violation) bool { return v.Rule == sim.RuleStateRepeated }); len(broken) > 0 {
		s.Errorf("the manager broke rules: %v", broken)
	}
}
