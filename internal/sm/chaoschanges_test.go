package sm_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"weft/internal/ib"
	"weft/internal/policy/intent"
	"weft/internal/subnet"
)

// firstTenant is the key of the first partition that a run makes. Each is made once, so that what became of it is plain.
const firstTenant ib.PKey = 0x20

type membership struct {
	key  ib.PKey
	host string
}

// promise is what the answers to changes have said of a membership, or of a drain.
type promise struct {
	// given and taken have been acknowledged. doubted says that somebody has tried to take it.
	given, taken, doubted bool
	// lostAt is one more than the host's count of lost links when it was seen in service without the key, after taken.
	lostAt int
	// wasHeld says that the host has been seen with the key, and unseen that a manager has revoked it without the host in its view.
	wasHeld, unseen bool
}

// changes are a run's use of the API, beside its faults.
type changes struct {
	random  *rand.Rand
	pending sync.WaitGroup
	// mu guards what was acknowledged against the changes that are under way.
	mu      sync.Mutex
	members map[membership]*promise
	order   []membership
	drains  map[intent.Place]*promise
}

func holdsKey(v *subnet.View, guid ib.GUID, key ib.PKey) bool {
	e, present := v.FindEndpoints([]ib.GUID{guid})[guid]
	return present && slices.ContainsFunc(v.TableOf(e.Endpoint), key.SamePartition)
}

// change asks one manager, which need not be the only master, for one change. It does not wait for the answer.
func (c *chaos) change() string {
	ch := &c.changes
	masters := slices.DeleteFunc(slices.Clone(c.seats), func(s *seat) bool { return s.manager == nil || s.manager.State() != ib.SMMaster })
	if len(masters) == 0 {
		return ""
	}
	s := masters[ch.random.IntN(len(masters))]
	m := s.manager
	ask := func(p *promise, revokes bool, edit func(intent.State) (intent.State, error), inForce func(*subnet.View) error) {
		do, changed := m.Change, false
		if p.doubted = p.doubted || revokes; revokes {
			do = m.Revoke
		}
		ch.pending.Go(func() {
			err := do(c.t.Context(), func(stored intent.State) (intent.State, error) {
				next, err := edit(stored)
				changed = !next.Equal(stored)
				return next, err
			}, inForce)
			ch.mu.Lock()
			defer ch.mu.Unlock()
			if err == nil && changed {
				p.given, p.taken = p.given || !revokes, p.taken || revokes
			}
		})
	}
	switch choice := ch.random.IntN(10); {
	case choice < 4 && len(ch.order) < 6:
		member := membership{firstTenant + ib.PKey(len(ch.order)), fmt.Sprint("H", ch.random.IntN(4))}
		if c.guests.random != nil && c.guests.random.IntN(3) == 0 {
			member.host = residentName
		}
		guid := c.memberGUID(member.host)
		ch.members[member], ch.order = &promise{}, append(ch.order, member)
		ask(ch.members[member], false, func(stored intent.State) (intent.State, error) {
			return stored.Add(member.key, intent.Partition{Members: map[ib.GUID]intent.Member{guid: {Full: true}}})
		}, func(*subnet.View) error { return nil })
		return fmt.Sprint(s.host, " adds ", member)
	case choice < 7 && len(ch.order) > 0:
		member := ch.order[ch.random.IntN(len(ch.order))]
		guid := c.memberGUID(member.host)
		p := ch.members[member]
		ask(p, true, func(stored intent.State) (intent.State, error) {
			return stored.Remove(member.key, []ib.GUID{guid}), nil
		},
			func(v *subnet.View) error {
				ch.mu.Lock()
				defer ch.mu.Unlock()
				if p.unseen = p.unseen || len(v.FindEndpoints([]ib.GUID{guid})) == 0; holdsKey(v, guid, member.key) {
					return fmt.Errorf("%v still holds", member)
				}
				return nil
			})
		return fmt.Sprint(s.host, " removes ", member)
	case choice == 7:
		place := intent.Place{Node: c.node([]string{"A", "B", "C"}[ch.random.IntN(3)]).NodeInfo.NodeGUID, Port: ib.PortNum(3 + ch.random.IntN(2))}
		held, undrains := ch.drains[place], true
		if held == nil {
			held, undrains = &promise{}, false
			ch.drains[place] = held
		}
		ask(held, undrains, func(stored intent.State) (intent.State, error) {
			if undrains {
				return stored.Undrain(place), nil
			}
			return stored.Drain(place, intent.Drain{Since: time.Now()})
		}, func(*subnet.View) error { return nil })
		return fmt.Sprint(s.host, " drains ", place, !undrains)
	case choice == 8 && c.etcd != nil:
		c.etcd.isDown.Store(!c.etcd.isDown.Load())
		return fmt.Sprint("etcd is down: ", c.etcd.isDown.Load())
	case choice == 8:
		return c.loseDisk(c.seats[ch.random.IntN(len(c.seats))])
	default:
		return ""
	}
}

// loseDisk takes a manager's state only if another copy survives.
func (c *chaos) loseDisk(lost *seat) string {
	lost.kill()
	own, _ := lost.store.LoadHistory()
	if !slices.ContainsFunc(c.seats, func(s *seat) bool {
		theirs, _ := s.store.LoadHistory()
		return s != lost && theirs.Covers(own)
	}) {
		return "kill " + lost.host
	}
	c.must(lost.store.SaveIntent(intent.State{}))
	c.must(lost.store.SaveHistory(intent.History{}))
	return "wipe " + lost.host
}

// settleLostDisks does what the alarm asks of an administrator when the only manager that is waited for has come back without its state.
func (c *chaos) settleLostDisks() {
	for _, s := range c.seats {
		history, _ := s.store.LoadHistory()
		if s.manager.State() == ib.SMMaster && slices.Equal(history.Awaited, []ib.GUID{intent.Lost}) {
			if !slices.ContainsFunc(c.events, func(event string) bool { return strings.Contains(event, "wipe") }) {
				c.t.Errorf("%s takes a state to be lost, and none was", s.host)
			}
			c.must(s.manager.Settle(c.t.Context(), false))
			pass(time.Minute)
		}
	}
}

// wantNoKeyBack fails if a host that has stayed in service has been given a key that it had lost.
func (c *chaos) wantNoKeyBack() {
	c.changes.mu.Lock()
	defer c.changes.mu.Unlock()
	for member, p := range c.changes.members {
		keys, state, bounces := c.memberState(member.host)
		switch holds := slices.ContainsFunc(keys, member.key.SamePartition); {
		case !p.taken:
			p.wasHeld = p.wasHeld || holds
		case !p.wasHeld && p.unseen:
			// Beyond a split, another master may still give the key for the first time. It has to be gone in the end.
		case holds && p.lostAt == 1+bounces:
			c.t.Fatalf("%v is back", member)
		case !holds && state == ib.StateActive:
			p.lostAt = 1 + bounces
		}
	}
}

// wantPromisesKept is for the end, when all managers are back and the fabric is whole.
func (c *chaos) wantPromisesKept() {
	c.changes.pending.Wait()
	for _, s := range c.seats {
		stored, _ := s.store.LoadIntent(c.t.Context())
		judge := func(what any, p *promise, has ...bool) {
			if p.taken && slices.Contains(has, true) || p.given && !p.doubted && slices.Contains(has, false) {
				c.t.Errorf("%v is %+v, and on %s and the ports: %v", what, *p, s.host, has)
			}
		}
		for member, p := range c.changes.members {
			_, isStored := stored.Partitions[member.key].Members[c.memberGUID(member.host)]
			keys, _, _ := c.memberState(member.host)
			holds := slices.ContainsFunc(keys, member.key.SamePartition)
			if judge(member, p, isStored, holds); isStored != holds {
				c.t.Errorf("%v is stored on %s: %v, and held: %v", member, s.host, isStored, holds)
			}
		}
		for place, p := range c.changes.drains {
			_, isStored := stored.Drains[place]
			judge(place, p, isStored)
		}
		if s.manager.IsUnsure() {
			c.t.Errorf("%s is still unsure", s.host)
		}
	}
}
