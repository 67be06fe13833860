package operate_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"weft/internal/api"
	"weft/internal/api/operate"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/policy/intent"
	"weft/internal/sa/satest"
	"weft/internal/sim"
	"weft/internal/transport"
)

// allPaths fails unless every host reaches every other.
func (s *site) allPaths() map[[2]ib.LID][]sim.Hop {
	s.t.Helper()
	var lids []ib.LID
	for _, node := range s.Inspect() {
		if node.NodeInfo.Type == ib.Adapter {
			lids = append(lids, node.Ports[1].Info.LID)
		}
	}
	paths := map[[2]ib.LID][]sim.Hop{}
	for _, from := range lids {
		for _, to := range lids {
			hops, err := s.Trace(from, to)
			s.must(err)
			paths[[2]ib.LID{from, to}] = hops
		}
	}
	return paths
}

// crosses reports whether a path passes through a switch, from another to another.
func crosses(path []sim.Hop, node string) bool {
	return len(path) > 3 && slices.ContainsFunc(path[1:len(path)-2], func(hop sim.Hop) bool { return hop.To.Node == node })
}

func (s *site) transit(node string) (paths int) {
	for _, path := range s.allPaths() {
		if crosses(path, node) {
			paths++
		}
	}
	return paths
}

func TestEachSwitchCanBeDrainedAndComesBackAsItWas(t *testing.T) {
	for _, shape := range []string{"fattree:2x4", "fattree:3x4", "torus:3x3x1"} {
		onSite(t, shape, nil, func(s *site, b *operate.Backend) {
			before := s.allPaths()
			for _, node := range s.Inspect() {
				if node.NodeInfo.Type != ib.Switch {
					continue
				}
				drain, err := b.Drain(s.t.Context(), node.ID, "")
				s.must(err)
				hasHosts := slices.ContainsFunc(node.Ports, func(p sim.PortState) bool {
					return p.Peer.Node != "" && s.node(p.Peer.Node).NodeInfo.Type == ib.Adapter
				})
				if crossing := s.transit(node.ID); crossing > 0 || drain.Carrying != hasHosts {
					s.t.Errorf("%s: %d paths cross %+v", shape, crossing, drain)
				}
				_, err = s.Trace(s.node("H0").Ports[1].Info.LID, node.Ports[0].Info.LID)
				s.must(err)
				s.must(errOf(b.Undrain(s.t.Context(), node.ID)))
				if !maps.EqualFunc(before, s.allPaths(), slices.Equal) {
					s.t.Errorf("%s: the routes have not come back after a drain of %s", shape, node.ID)
				}
			}
			if alarms, violations := b.Status().Alarms, s.Violations(); len(alarms)+len(violations) > 0 {
				s.t.Errorf("%s: %v %v", shape, alarms, violations)
			}
		})
	}
}

func TestADrainedLinkStaysSoThroughANewCable(t *testing.T) {
	onSite(t, "fattree:2x4", nil, func(s *site, b *operate.Backend) {
		ctx, next, before := s.t.Context(), news(b), s.allPaths()
		near := sim.Place{Node: "L0", Port: 3}
		far := s.node("L0").Ports[3].Peer
		farName := fmt.Sprintf("%s:%d", far.Node, far.Port)
		uses := func(hop sim.Hop) bool { return hop.From == near || hop.To == near }
		wantIdle := func() {
			s.t.Helper()
			for ends, path := range s.allPaths() {
				if slices.ContainsFunc(path, uses) {
					s.t.Errorf("%v goes %v", ends, path)
				}
			}
		}
		for _, name := range []string{"L0:3", farName} {
			drain, err := b.Drain(ctx, name, "new cable")
			if s.must(err); drain.Name != "L0" || drain.Port != 3 || drain.Carrying || drain.Reason != "new cable" {
				s.t.Errorf("got %+v", drain)
			}
		}
		wantIdle()
		s.wantText(next(), "drain: L0 port 3 is drained: new cable")
		s.must(s.Unlink("L0", 3))
		s.wait()
		if links, err := b.Links(api.LinkFilter{Drained: true}); err != nil || len(links) != 1 || b.Status().Drains != 1 {
			s.t.Errorf("the drained links are %+v, %v", links, err)
		}
		s.must(s.Link("L0", 3, far.Node, far.Port))
		s.wait()
		wantIdle()

		s.must(errOf(b.Undrain(ctx, farName)))
		if !maps.EqualFunc(before, s.allPaths(), slices.Equal) {
			s.t.Error("the routes have not come back")
		}
		s.wantRefusal(errOf(b.Undrain(ctx, farName)), api.NotFound, "not drained")
		_, err := b.Drain(ctx, "H1", "")
		s.wantRefusal(err, api.Invalid, "no switch")
	})
}

func TestADrainOfTheLastWayIsRefusedAndNothingMoves(t *testing.T) {
	onSite(t, "fattree:2x4", nil, func(s *site, b *operate.Backend) {
		for _, names := range [][2]string{{"S0", "S1"}, {"L0:3", "L0:4"}, {"S0", "L2:4"}, {"L1:4", "S0"}} {
			_, err := b.Drain(s.t.Context(), names[0], "")
			s.must(err)
			s.wait()
			sets, next := s.Stats().Sets, news(b)
			s.wantRefusal(errOf(b.Drain(s.t.Context(), names[1], "")), api.Conflict, "no way between them")
			s.wait()
			drains, err := b.Drains()
			if s.must(err); len(drains) != 1 || drains[0].Carrying || len(s.stored().Drains) != 1 || s.Stats().Sets != sets || next() != "" {
				s.t.Errorf("after %v: %+v, and %d Sets", names, drains, s.Stats().Sets-sets)
			}
			s.must(errOf(b.Undrain(s.t.Context(), names[0])))
		}
		if drain, err := b.Drain(s.t.Context(), "H1:1", ""); err != nil || !drain.Carrying {
			s.t.Errorf("a host's own cable: %+v, %v", drain, err)
		}
	})
}

// Whatever is drained, and in whatever order, what was called safe stays empty.
func TestWhatWasCalledSafeStaysEmpty(t *testing.T) {
	for seed := range uint64(6) {
		onSite(t, []string{"fattree:3x4", "torus:3x3x1"}[seed%2], nil, func(s *site, b *operate.Backend) {
			random := rand.New(rand.NewPCG(seed, 0))
			switches := slices.DeleteFunc(s.Inspect(), func(n sim.NodeState) bool { return n.NodeInfo.Type != ib.Switch })
			safe, refused := map[sim.Place]bool{}, 0
			for range 40 {
				node := switches[random.IntN(len(switches))]
				place := sim.Place{Node: node.ID, Port: ib.PortNum(random.IntN(len(node.Ports)))}
				before := s.allPaths()
				drain, err := b.Drain(s.t.Context(), fmt.Sprintf("%s:%d", place.Node, place.Port), "")
				after := s.allPaths()
				if safe[place] = safe[place] || err == nil && !drain.Carrying; err != nil {
					refused++
					s.wantRefusal(err, api.Conflict, "no way")
					if _, kept := s.stored().Drains[intent.Place{Node: node.NodeInfo.NodeGUID, Port: place.Port}]; kept || !maps.EqualFunc(before, after, slices.Equal) {
						s.t.Fatalf("seed %d: the drain of %v is kept or has moved routes, after: %v", seed, place, err)
					}
				}
				for _, path := range after {
					for _, hop := range path {
						if safe[hop.From] || safe[hop.To] || safe[sim.Place{Node: hop.To.Node}] {
							s.t.Fatalf("seed %d: after %v, traffic takes %v", seed, place, hop)
						}
					}
				}
			}
			if refused == 0 && seed%2 == 0 {
				s.t.Errorf("seed %d: nothing was refused", seed)
			}
		})
	}
}

func TestAReplacedSwitchIsNotDrained(t *testing.T) {
	onSite(t, "fattree:2x4", nil, func(s *site, b *operate.Backend) {
		old, err := b.Drain(s.t.Context(), "S1", "")
		s.must(errors.Join(err, s.Unlink("S1", 0), s.SetNodeGUID("S1", 0x5100), s.SetPortGUID("S1", 0, 0x5100), s.Reboot("S1")))
		s.wait()
		s.must(s.Relink("S1", 0))
		s.wait()
		if drains, err := b.Drains(); err != nil || len(drains) != 1 || !drains[0].Absent || drains[0].Node != old.Node {
			s.t.Errorf("the drains are %+v, %v", drains, err)
		}
		_, err = b.Drain(s.t.Context(), "S1", "")
		s.must(err)
		s.wantRefusal(errOf(b.Undrain(s.t.Context(), "S1")), api.Invalid, "ambiguous")
		s.must(errOf(b.Undrain(s.t.Context(), "0x5100")))
		if ended, err := b.Undrain(s.t.Context(), "S1"); err != nil || ended.End != old.End || !ended.Absent || len(s.stored().Drains) > 0 {
			s.t.Errorf("ended %+v, %v", ended, err)
		}
	})
}

func TestADrainOutlastsItsSwitch(t *testing.T) {
	onSite(t, "fattree:2x4", nil, func(s *site, b *operate.Backend) {
		ports := s.node("S1").Ports
		pull := func() {
			for num := 1; num < len(ports); num++ {
				s.must(s.Unlink("S1", ib.PortNum(num)))
			}
			s.wait()
		}
		_, err := b.Drain(s.t.Context(), "S1", "")
		s.must(err)
		pull()
		for num := 1; num < len(ports); num++ {
			s.must(s.Link("S1", ib.PortNum(num), ports[num].Peer.Node, ports[num].Peer.Port))
		}
		s.wait()
		if node, err := b.Node("S1"); err != nil || !node.Drained || s.transit("S1") > 0 {
			s.t.Errorf("%d paths cross %+v, %v", s.transit("S1"), node, err)
		}
		pull()
		if drains, err := b.Drains(); err != nil || len(drains) != 1 || drains[0].Name != "S1" {
			s.t.Errorf("the drains are %+v, %v", drains, err)
		}
		s.must(errOf(b.Undrain(s.t.Context(), "S1")))
	})
}

func TestMulticastLeavesADrainedSwitch(t *testing.T) {
	onSite(t, "fattree:2x4", nil, func(s *site, b *operate.Backend) {
		var group mad.MCMemberRecord
		for _, host := range []string{"H1", "H3", "H6"} {
			port, err := s.Attach(host, 0, transport.Client)
			s.must(err)
			defer port.Close()
			info := s.node(host).Ports[1].Info
			broadcast := ib.GID{0xff, 0x12, 0x40, 0x1b, 0xff, 0xff, 12: 0xff, 0xff, 0xff, 0xff}
			join := mad.MCMemberRecord{MGID: broadcast, PortGID: ib.MakeGID(info.Prefix, s.portGUID(host)), JoinState: mad.JoinFull}
			group, err = satest.Set(satest.New(port, info.MasterSMLID), join, mad.MemberJoin)
			s.must(err)
		}
		for _, spine := range []string{"S0", "S1"} {
			_, err := b.Drain(s.t.Context(), spine, "")
			s.must(err)
			// The manager has had no time to see the cables go.
			s.must(s.Unlink(spine, 0))
			if outcome := s.SendDatagram("H1", 1, sim.Datagram{DLID: group.MLID, PKey: group.PKey, Size: 256}); len(outcome.Delivered) != 2 {
				s.t.Errorf("without %s: %+v", spine, outcome)
			}
			s.must(s.Relink(spine, 0))
			s.wait()
			s.must(errOf(b.Undrain(s.t.Context(), spine)))
		}
	})
}

func TestAnErroringLinkThatIsDrainedHasBothConditions(t *testing.T) {
	onSite(t, "fattree:2x4", nil, func(s *site, b *operate.Backend) {
		for range 5 {
			s.must(s.Unlink("L1", 3))
			s.wait()
			s.must(s.Relink("L1", 3))
			s.wait()
		}
		_, err := b.Drain(s.t.Context(), "L1:3", "")
		s.must(err)
		links, err := b.Links(api.LinkFilter{Erroring: true})
		if s.must(err); len(links) != 1 || !links[0].Drained || !links[0].Unhealthy {
			s.t.Errorf("the erroring links are %+v", links)
		}
	})
}

func TestALeafWhoseHostsAreOffCanBeDrained(t *testing.T) {
	onSite(t, "fattree:2x4", nil, func(s *site, b *operate.Backend) {
		s.must(s.Unlink("L2", 1))
		s.must(s.Unlink("L2", 2))
		time.Sleep(time.Second)
		if drain, err := b.Drain(s.t.Context(), "L2", ""); err != nil || drain.Carrying {
			s.t.Errorf("got %+v, %v", drain, err)
		}
	})
}
