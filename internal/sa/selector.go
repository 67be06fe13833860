package sa

import (
	"weft/internal/ib"
	"weft/internal/mad"
)

// bound is what a query asks of an MTU, a rate or a lifetime.
type bound struct {
	selector mad.Selector
	// value is a code, except that a rate is in Mb/s, as its codes are not in order of speed.
	value int
}

// unbounded is the bound of a query that asks nothing.
var unbounded = bound{selector: mad.Best}

// bound is a selector and its value if the query gives all of components, and unbounded otherwise.
func (q *query) bound(components mad.ComponentMask, selector mad.Selector, value int) bound {
	return boundIn(q.header.Mask, components, selector, value)
}

func boundIn(mask, components mad.ComponentMask, selector mad.Selector, value int) bound {
	if !mask.Has(components) {
		return unbounded
	}
	return bound{selector, value}
}

// allows reports whether a value that cannot change meets the bound.
func (b bound) allows(value int) bool {
	switch b.selector {
	case mad.GreaterThan:
		return value > b.value
	case mad.LessThan:
		return value < b.value
	case mad.Exactly:
		return value == b.value
	default:
		return true
	}
}

// choose is the largest value up to most that meets the bound, if there is one.
func (b bound) choose(most int) (int, bool) {
	switch b.selector {
	case mad.LessThan:
		most = min(most, b.value-1)
	case mad.Exactly:
		most = min(most, b.value)
	}
	return most, most >= 0 && b.allows(most)
}

// chooseMTU is the largest MTU up to most that meets the bound, if there is one.
func (b bound) chooseMTU(most ib.MTU) (ib.MTU, bool) {
	code, ok := b.choose(int(most))
	return ib.MTU(code), ok && ib.MTU(code).IsValid()
}

// chooseRate is the fastest rate up to most that meets the bound, if there is one.
func (b bound) chooseRate(most ib.Rate) (ib.Rate, bool) {
	mbps, ok := b.choose(most.Mbps())
	rate := ib.RateAtMost(mbps)
	return rate, ok && rate.IsValid()
}

// capRate is rate, or MaxRate if that is set and slower.
func (r *Rules) capRate(rate ib.Rate) ib.Rate {
	if !r.MaxRate.IsValid() {
		return rate
	}
	return rate.Slower(r.MaxRate)
}
