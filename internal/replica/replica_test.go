package replica

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
)

func TestStandbysCatchUpOverALossyFabric(t *testing.T) {
	for seed := range uint64(8) {
		synctest.Test(t, func(t *testing.T) {
			n := newNetwork(t, seed, 0.03*float64(seed))
			master, standbys := n.start(1, 2, 3), []*manager{n.start(2, 1), n.start(3, 1)}
			offered := map[Kind]*Section{}
			// Sections are replaced while they are being fetched.
			for i, kind := range slices.Concat(kinds, kinds) {
				offered[kind] = NewText(lines(100*seed+uint64(i), 300), nil)
				master.lead(0, offered)
				time.Sleep(50 * time.Millisecond)
			}
			for kind, section := range offered {
				for _, standby := range standbys {
					standby.awaitCopy(kind, section)
				}
				master.await("word of the copies", func(s *State) bool { return s.Summary.Has[kind] == section.Ref() })
			}
		})
	}
}

func TestOnlyWhatHasChangedIsFetched(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(t, 1, 0)
		master, standby := n.start(1, 2), n.start(2, 1)
		cost := func(text []byte) int {
			section := NewText(text, nil)
			master.lead(0, map[Kind]*Section{Registry: section})
			standby.awaitCopy(Registry, section)
			time.Sleep(time.Minute)
			return master.takeAsked(fetchModifier)
		}
		text := lines(1, 20_000)
		changed := slices.Concat(lines(2, 1), text)
		if all, line, none := cost(text), cost(changed), cost(changed); line > all/20 || none != 0 {
			t.Errorf("all costs %d Gets, one line %d, and no change %d", all, line, none)
		}
	})
}

func TestAMasterTakesOnlyTheIntent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(t, 1, 0)
		a, b := n.start(1), n.start(2)
		offered := map[Kind]*Section{Intent: NewText(lines(1, 1), nil), Keys: NewText(lines(2, 1), nil)}
		a.lead(1, nil)
		b.lead(2, offered)
		a.meet(2)
		b.meet(1)
		time.Sleep(time.Minute)
		if s := a.awaitCopy(Intent, offered[Intent]); len(s.Sections) != 1 || s.Behind.IsZero() {
			t.Errorf("got %+v", s)
		}
		b.lead(1, nil)
		a.await("the same version", func(s *State) bool { return s.Behind.IsZero() })
	})
}

func TestAManagerThatIsNotVettedGetsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(t, 1, 0)
		master, keys := n.start(1), NewText(lines(1, 1), nil)
		master.lead(7, map[Kind]*Section{Keys: keys})
		other := n.start(2, 1)
		if s := other.awaitContact(Refusing); s.Sections != nil || s.Summary.Version != 0 || master.TakeStranger() != 2 {
			t.Errorf("got %+v", s)
		}
		master.meet(2)
		other.awaitCopy(Keys, keys)
		master.meet()
		master.lead(8, map[Kind]*Section{Keys: NewText(lines(2, 1), nil)})
		if s := other.awaitContact(Refusing); s.Sections[Keys].Ref() != keys.Ref() || s.Summary.Version != 7 {
			t.Errorf("once it is dropped, it gets %+v", s)
		}
	})
}

func TestTheCopyOutlastsItsMasterAndFollowsARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(t, 1, 0)
		master, standby := n.start(1, 2), n.start(2, 1)
		first, second := NewText(lines(1, 9), nil), NewText(lines(2, 9), nil)
		master.lead(1, map[Kind]*Section{LIDs: first})
		standby.awaitCopy(LIDs, first)
		master.stop()
		standby.awaitContact(Silent)
		master = n.start(1, 2)
		if s := standby.awaitContact(Reached); s.Summary.Master || !s.Has(LIDs) {
			t.Errorf("got %+v", s)
		}
		master.lead(2, map[Kind]*Section{LIDs: second})
		standby.awaitCopy(LIDs, second)
	})
}

func TestOpenSMIsAskedOnceAndAWeftMayTakeItsPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(t, 1, 0)
		own, other := n.start(1, 2), n.start(2, 1)
		other.lead(7, nil)
		own.await("the summary", func(s *State) bool { return s.Summary.Version == 7 })
		other.meet()
		// A round that the weft has prompted must not count.
		time.Sleep(probeInterval / 2)
		other.tamperWith(func(p *mad.SMP) { clear(p.Data[markAt:]) })
		own.awaitContact(Foreign)
		other.takeAsked(probeModifier)
		own.meet(2)
		time.Sleep(time.Minute)
		if asked := other.takeAsked(probeModifier); asked != 0 {
			t.Errorf("it is asked %d more times", asked)
		}
		other.tamperWith(nil)
		other.meet(1)
		if s := own.awaitContact(Reached); s.Summary.Version != 7 {
			t.Errorf("the summary is %+v", s.Summary)
		}
	})
}

func TestAnswersThatAreWrongAreNotBelieved(t *testing.T) {
	for want, tamper := range map[Contact]func(*mad.SMP){
		Silent: func(p *mad.SMP) { p.Data[7]++ },
		Refusing: func(p *mad.SMP) {
			if p.Modifier == fetchModifier {
				p.Data[9]++
			}
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			n := newNetwork(t, 1, 0)
			master, section := n.start(1, 2), NewText(lines(1, 9), nil)
			master.lead(1, map[Kind]*Section{Intent: section})
			master.tamperWith(tamper)
			standby := n.start(2, 1)
			if s := standby.awaitContact(want); s.Sections != nil || s.Summary.Master {
				t.Errorf("got %+v", s)
			}
			master.tamperWith(nil)
			standby.awaitCopy(Intent, section)
		})
	}
}

func TestPeersBeyondTheLimitWaitForAPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(t, 1, 0)
		var guids []ib.GUID
		for guid := range ib.GUID(MaxPeers + 1) {
			guids = append(guids, n.start(2+guid, 1).guid)
		}
		master := n.start(1)
		for _, peers := range [][]ib.GUID{guids, guids[1:]} {
			master.meet(peers...)
			master.awaitContact(Reached)
			if states, _ := master.States(); len(states) != MaxPeers || states[0].GUID != peers[0] {
				t.Errorf("of %v, got %+v", peers, states)
			}
		}
	})
}
