package auto

import (
	"cmp"

	"weft/internal/route"
	"weft/internal/route/graph"
)

// seating gives the cards of one deck their uplinks.
type seating struct {
	*fatTree
	start int
	// dealt counts the cards of each number, on each channel, and for each parent.
	dealt     [256]int
	onChannel map[route.Channel]int
	atParent  map[graph.SwitchID]int
}

// seat gives each card the uplink of its place, and then finds others for
// those whose own is missing or has its share. It counts the cards of each number.
func (t *fatTree) seat(piles [][]card, start int) *[256]int {
	s := &seating{fatTree: t, start: start, onChannel: map[route.Channel]int{}, atParent: map[graph.SwitchID]int{}}
	var left []*card
	for _, pile := range piles {
		uplinks := t.uplinks[pile[0].at]
		for i := range pile {
			c := &pile[i]
			if own := (start + c.place) % len(uplinks); !c.isExtra && isThere(uplinks[own]) && s.onChannel[uplinks[own].Channel]*len(uplinks) < len(pile) {
				s.take(c, own)
			} else {
				left = append(left, c)
			}
		}
	}
	for _, c := range left {
		best := -1
		for number, a := range t.uplinks[c.at] {
			if isThere(a) && (best < 0 || s.compare(c, number, best) < 0) {
				best = number
			}
		}
		s.take(c, best)
	}
	return &s.dealt
}

func (s *seating) take(c *card, uplink int) {
	a := s.uplinks[c.at][uplink]
	c.uplink = uplink
	s.dealt[uplink]++
	s.onChannel[a.Channel]++
	s.atParent[a.To]++
}

// compare prefers the emptier uplink. If the card must share it, that is best with one far from its
// own place, which is less likely to be another rail of its machine. Next comes the parent with more room above.
func (s *seating) compare(c *card, one, other int) int {
	uplinks := s.uplinks[c.at]
	a, b := uplinks[one], uplinks[other]
	nearness := func(number int) int {
		return s.onChannel[a.Channel] * max(0, (len(uplinks)+2)/3-cyclicDistance(number, s.start+c.place, len(uplinks)))
	}
	return cmp.Or(
		s.onChannel[a.Channel]-s.onChannel[b.Channel],
		nearness(one)-nearness(other),
		(s.atParent[a.To]+1)*s.uplinksThere(b.To)-(s.atParent[b.To]+1)*s.uplinksThere(a.To),
		s.dealt[one]-s.dealt[other],
	)
}

func isThere(a route.Arc) bool { return a.To != graph.NoSwitch }

func (t *fatTree) uplinksThere(at graph.SwitchID) (count int) {
	for _, a := range t.uplinks[at] {
		if isThere(a) {
			count++
		}
	}
	return count
}

func cyclicDistance(a, b, round int) int {
	ahead := ((a-b)%round + round) % round
	return min(ahead, round-ahead)
}
