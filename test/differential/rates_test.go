package differential_test

import (
	"fmt"
	"testing"

	"weft/internal/ib"
	"weft/internal/mad"
)

func gbps(n int) ib.Rate { return ib.RateAtMost(n * 1000) }

// nextSlower has each rate below which the managers find another: OpenSM's, then weft's.
var nextSlower = map[ib.Rate][2]ib.Rate{
	gbps(25): {gbps(30), gbps(20)}, gbps(30): {gbps(20), gbps(28)}, gbps(40): {gbps(28), gbps(30)},
	gbps(50): {gbps(60), gbps(40)}, gbps(60): {gbps(40), gbps(56)}, gbps(80): {gbps(56), gbps(60)},
	gbps(100): {gbps(120), gbps(80)}, gbps(120): {gbps(80), gbps(112)}, gbps(168): {gbps(112), gbps(120)},
}

// orderMatters reports whether a selector may meet the rates of 12x links, which the managers rank differently.
func orderMatters(selector mad.Selector, rate ib.Rate) bool {
	_, listed := nextSlower[rate]
	return listed && selector == mad.LessThan || selector == mad.GreaterThan && (rate == gbps(30) || rate == gbps(60) || rate == gbps(120))
}

// ordersBySpeed is for ports that are faster than any rate in nextSlower.
var ordersBySpeed = rule{rateOrder, func(p *pair, q request, a *answer) {
	lower := func(selector mad.Selector, asked ib.Rate, given *ib.Rate) {
		if next, ok := nextSlower[asked]; ok && selector == mad.LessThan && *given == next[0] {
			*given = next[1]
		}
	}
	if want, ok := q.record.(*mad.PathRecord); ok && q.mask.Has(pathRate) {
		edit(func(r *mad.PathRecord) { lower(want.RateSelector, want.Rate, &r.Rate) })(p, q, a)
	}
	if want, ok := q.record.(*mad.MCMemberRecord); ok && q.mask.Has(memberRate) {
		edit(func(r *mad.MCMemberRecord) { lower(want.RateSelector, want.Rate, &r.Rate) })(p, q, a)
	}
}}

func TestRatesOfNewGroups(t *testing.T) {
	t.Parallel()
	p, r := newPair(t, setup{hardware: plainHardware}, ordersBySpeed), member(gid("ff15::"), hostA)
	for r.RateSelector = range 4 {
		for r.Rate = range 23 {
			r.MGID[15]++
			p.join(untrusted(hostA), r, mad.MemberCreate|memberRate)
		}
	}
}

func TestLargestRate(t *testing.T) {
	t.Parallel()
	p := newPair(t, setup{options: fmt.Sprintf("max_rate_enum %d\n", gbps(56)), hardware: plainHardware}, rule{maxRate, edit(func(r *mad.PathRecord) {
		r.Rate = r.Rate.Slower(gbps(56))
	})})
	for _, to := range ends {
		p.path(untrusted(hostA), between(hostA, to), byGID)
	}
}
