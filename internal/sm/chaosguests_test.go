package sm_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/sim"
)

// The resident is a guest that stays up, and that changes by API may name.
const (
	residentName         = "G"
	residentGUID ib.GUID = 0xd1
)

var (
	resident = guest{"H1", 9}
	// movers come and go. By tenancy, these of them are the members of moversKey.
	movers       = []ib.GUID{red1, red2, red3, blue1}
	moverMembers = [][]ib.GUID{{red1, red2}, {red2, red3}, {red1, red2, red3}}
)

const moversKey ib.PKey = 0x8011

// chaosGuests is a run's use of virtual ports. In its zero value there is none.
type chaosGuests struct {
	random *rand.Rand
	// at has where each mover was last brought up. left are copies that a move has left running.
	at   map[ib.GUID]guest
	left []guest
}

func moversPartition(tenancy int) (text string) {
	for _, guid := range moverMembers[tenancy] {
		text += fmt.Sprintf("\nmovers=%v, indx0: %v=full;", moversKey.Partition(), guid)
	}
	return text
}

// allowGuests gives each host vports, whose unknowns are read in its own way.
func (c *chaos) allowGuests(seed uint64) {
	c.guests = chaosGuests{random: rand.New(rand.NewPCG(seed, 3)), at: map[ib.GUID]guest{}}
	for _, host := range []string{"H0", "H1", "H2", "H3"} {
		c.virtualize(sim.Virtualization{VPortTraits: sim.DrawVPortTraits(c.guests.random), Enabled: c.guests.random.IntN(2) == 0}, host)
	}
	c.up(resident, residentGUID, c.guests.random.IntN(2) == 0)
}

// moveGuest starts, stops or moves one. A move may end on the old host only later.
func (c *chaos) moveGuest() string {
	g := &c.guests
	if g.random == nil {
		return ""
	}
	guid, to := pickOne(g.random, movers...), guest{fmt.Sprint("H", g.random.IntN(4)), ib.VPortIndex(1 + g.random.IntN(3))}
	old, isUp := g.at[guid]
	if delete(g.at, guid); isUp {
		g.left = append(g.left, old)
	}
	if g.random.IntN(3) > 0 {
		c.stopCopies()
	}
	if g.random.IntN(4) == 0 {
		return fmt.Sprint("stop ", guid)
	}
	maps.DeleteFunc(g.at, func(_ ib.GUID, at guest) bool { return at == to })
	g.left = slices.DeleteFunc(g.left, func(at guest) bool { return at == to })
	g.at[guid] = c.up(to, guid, g.random.IntN(3) == 0)
	return fmt.Sprint(guid, " to ", to)
}

func (c *chaos) stopCopies() {
	for _, old := range c.guests.left {
		c.must(c.VPortDown(old.host, 1, old.index))
	}
	c.guests.left = nil
}

// wantNoStrangersKey fails if a guest can use a key that no tenancy gives it.
func (c *chaos) wantNoStrangersKey() {
	for guid, g := range c.guests.at {
		if v := c.vport(g); v.State == ib.StateActive && slices.ContainsFunc(v.PKeys, func(key ib.PKey) bool {
			return key.IsValid() && key != ib.DefaultPKey && (key != moversKey || guid == blue1)
		}) {
			c.t.Fatalf("%v has the keys %v", guid, v.PKeys)
		}
	}
}

// restartIfStopped does what the alarm asks of an administrator when a fault has hit the first port to be turned on.
func (c *chaos) restartIfStopped() {
	for _, s := range c.seats {
		if c.guests.random != nil && slices.ContainsFunc(s.manager.Status().Alarms, func(a fault.Standing) bool { return a.Code == fault.VirtualizationStopped }) {
			for _, each := range c.seats {
				each.kill()
			}
			for _, each := range c.seats {
				c.revive(each)
			}
			pass(3 * time.Minute)
		}
	}
}

func (c *chaos) wantGuestsInOrder() {
	if c.guests.random == nil {
		return
	}
	all := []guest{resident}
	var members, others []guest
	for _, guid := range movers {
		if g, isUp := c.guests.at[guid]; isUp && slices.Contains(moverMembers[c.tenancy], guid) {
			members = append(members, g)
		} else if isUp {
			others = append(others, g)
		}
	}
	c.wantGuestPairs(moversKey, members, append(others, resident)...)
	c.wantGuestPairs(ib.DefaultPKey, slices.Concat(all, members, others))
}

// memberGUID is that of a host, or of the resident.
func (c *chaos) memberGUID(name string) ib.GUID {
	if name == residentName {
		return residentGUID
	}
	return c.guid(name)
}

// memberState also counts the times that the member has lost its link.
func (c *chaos) memberState(name string) (keys []ib.PKey, state ib.PortState, bounces int) {
	if name == residentName {
		v := c.vport(resident)
		return v.PKeys, v.State, c.node(resident.host).Ports[1].Bounces
	}
	port := c.node(name).Ports[1]
	return port.PKeys, port.Info.State, port.Bounces
}
