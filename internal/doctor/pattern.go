package doctor

import (
	"maps"
	"slices"

	"weft/internal/fabric"
)

// pattern is how a switch's peers are cabled upwards.
type pattern struct {
	peers []fabric.SwitchID
	// cables has for each switch above as many as most of the peers have to it.
	cables map[fabric.SwitchID]int
	// uplinks and hosts are a peer's usual numbers.
	uplinks, hosts int
	// rotates says that the peers have equally many uplinks, but to different switches, so that cables tells nothing.
	rotates bool
	// isThinned says that the numbers are the switch's own design, and lower than its peers'.
	isThinned bool
}

// bundle is how many cables a switch usually has to one above it.
func (t tiers) bundle(sw fabric.SwitchID) int {
	sizes := map[int]int{}
	for _, n := range t[sw].up {
		sizes[t[sw].cables[n]]++
	}
	size, _ := commonest(sizes)
	return size
}

// patternFor prefers the peers with bundles like the switch's own, since a fabric may have leaves of two designs.
func (t tiers) patternFor(sw fabric.SwitchID, bundles []int) pattern {
	p := pattern{peers: t[sw].peers, cables: map[fabric.SwitchID]int{}}
	if alike := slices.DeleteFunc(slices.Clone(p.peers), func(n fabric.SwitchID) bool { return bundles[n] != bundles[sw] }); len(alike) >= 2 {
		p.peers = alike
	}
	votes, totals := map[fabric.SwitchID][]int{}, map[int]int{}
	var hosts []int
	for _, peer := range p.peers {
		for _, n := range t[peer].up {
			votes[n] = append(votes[n], t[peer].cables[n])
		}
		totals[t[peer].uplinks]++
		hosts = append(hosts, t[peer].hosts)
	}
	for n, sizes := range votes {
		if most := len(p.peers)/2 + 1; len(sizes) >= most {
			slices.Sort(sizes)
			p.cables[n] = sizes[len(sizes)-most]
			p.uplinks += p.cables[n]
		}
	}
	// Where many cables are out, no total is common, and the vote is the better guide.
	if total, times := commonest(totals); 2*times > len(p.peers) && (total > p.uplinks || 4*times > 3*len(p.peers) || total == t[sw].uplinks) {
		p.rotates, p.uplinks = total < p.uplinks, total
	}
	slices.Sort(hosts)
	p.hosts = hosts[len(hosts)/2]
	t.thin(sw, bundles[sw], &p)
	return p
}

// thin holds a switch that alone has thinner bundles throughout to its own design.
func (t tiers) thin(sw fabric.SwitchID, bundle int, p *pattern) {
	own := &t[sw]
	thinner := countFunc(own.up, func(n fabric.SwitchID) bool { return own.cables[n] == bundle && bundle < p.cables[n] })
	if p.rotates || thinner < 2 || 2*thinner <= len(p.cables) || slices.ContainsFunc(own.up, func(n fabric.SwitchID) bool { return own.cables[n] > bundle }) {
		return
	}
	p.uplinks, p.isThinned = 0, true
	for n, cables := range p.cables {
		p.cables[n] = min(cables, bundle)
		p.uplinks += p.cables[n]
	}
}

// lacking are the switches to which sw has fewer cables than the pattern, and how many cables that is.
func (t tiers) lacking(sw fabric.SwitchID, p *pattern) (above []fabric.SwitchID, cables int) {
	for _, n := range sortedKeys(p.cables) {
		if short := p.cables[n] - t[sw].cables[n]; short > 0 && !p.rotates {
			above, cables = append(above, n), cables+short
		}
	}
	return above, cables
}

func (t tiers) upward(sw fabric.SwitchID) map[fabric.SwitchID]int {
	cables := make(map[fabric.SwitchID]int, len(t[sw].up))
	for _, n := range t[sw].up {
		cables[n] = t[sw].cables[n]
	}
	return cables
}

// cabledLike counts the switches that have just these uplinks.
func (t tiers) cabledLike(switches []fabric.SwitchID, cables map[fabric.SwitchID]int) int {
	return countFunc(switches, func(n fabric.SwitchID) bool { return maps.Equal(t.upward(n), cables) })
}

// isByDesign reports whether a switch's want of uplinks is too orderly for cables that have failed.
func (t tiers) isByDesign(sw fabric.SwitchID, p *pattern) bool {
	own, short := &t[sw], p.uplinks-t[sw].uplinks
	if short < 2 || 4*short < p.uplinks {
		return false
	}
	isEven := !slices.ContainsFunc(own.up, func(n fabric.SwitchID) bool { return own.cables[n] != own.cables[own.up[0]] })
	thinner := isEven && len(own.up) >= max(len(p.cables), 2)
	smaller := p.hosts > 0 && (own.hosts*p.uplinks <= p.hosts*own.uplinks || 2*own.hosts <= p.hosts && 2*own.uplinks <= p.uplinks)
	repeated := 3*short >= p.uplinks && t.cabledLike(own.peers, t.upward(sw)) > 0
	return thinner || smaller || repeated || len(p.peers) == 1
}
