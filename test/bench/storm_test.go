package bench_test

import (
	"context"
	"maps"
	"math/rand/v2"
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
	// Neighbours that came in a row would get their MLIDs from few blocks of the tables.
	rand.New(rand.NewPCG(1, 0)).Shuffle(len(hosts), func(i, j int) { hosts[i], hosts[j] = hosts[j], hosts[i] })
	var joins errgroup.Group
	// A host has at most one turn waiting for each of its two steps.
	turns := make(chan func(), 2*len(hosts))
	for _, h := range hosts {
		h.turns = turns
		joins.Go(h.start)
	}
	defer time.AfterFunc(*limitFlag, s.Close).Stop()
	began, cpu, before := time.Now(), s.manager.CPU(), s.Stats()
	go takeTurns(s.Context(), turns)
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
	s.figures.addTime("The manager's processor time meanwhile", true, s.manager.CPU()-cpu)
	s.figures.addCount("Joins granted", true, result.granted)
	s.figures.addCount("Joins refused for want of an MLID", true, result.refused)
	s.figures.addCount("Requests that hosts repeated", true, result.repeats)
	s.figures.addCount("MLIDs in use", true, int64(len(result.members)))
	s.figures.addCount("Sets for the trees", true, int64(s.Stats().Sets-before.Sets))
	s.wantService(result)
	s.figures.addBytes("The manager's peak memory in all of this", true, s.manager.PeakMemory())
	return result
}

func takeTurns(ctx context.Context, turns <-chan func()) {
	for {
		select {
		case send := <-turns:
			send()
		case <-ctx.Done():
			return
		}
	}
}

func (s *subnet) tally(hosts []*ipoibHost) storm {
	result := storm{members: map[ib.LID][]*ipoibHost{}}
	for _, h := range hosts {
		result.repeats += h.sent.Load() - int64(len(h.answers))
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
