package plan

import (
	"cmp"

	"weft/internal/fabric"
	"weft/internal/ib"
)

// Addressing is the part of a policy that no port in service can change without losing its connections.
type Addressing struct {
	Prefix             ib.Prefix
	LMC                ib.LMC
	LMCOnEnhancedPort0 bool
}

// Addressing is p's.
func (p *Policy) Addressing() Addressing { return Addressing{p.Prefix, p.LMC, p.LMCOnEnhancedPort0} }

// HeldAddressing is what most ports in service hold. What none shows is as in last.
func HeldAddressing(f *fabric.Fabric, last Addressing) Addressing {
	prefixes, lmcs, port0LMCs := map[ib.Prefix]int{}, map[ib.LMC]int{}, map[ib.LMC]int{}
	for id, p := range f.AllPorts() {
		if !p.IsEnd || !(ib.LIDRange{Base: p.Info.LID, LMC: p.Info.LMC}).IsValid() || !f.InUse(id) {
			continue
		}
		if p.Info.Prefix != 0 {
			prefixes[p.Info.Prefix]++
		}
		if sw := f.NodeOf(id).Switch; sw == fabric.NoSwitch {
			lmcs[p.Info.LMC]++
		} else if f.Switches[sw].Info.EnhancedPort0 {
			port0LMCs[p.Info.LMC]++
		}
	}
	held := Addressing{commonest(prefixes, last.Prefix), commonest(lmcs, last.LMC), last.LMCOnEnhancedPort0}
	if len(port0LMCs) > 0 {
		held.LMCOnEnhancedPort0 = commonest(port0LMCs, 0) != 0
	}
	return held
}

// commonest settles a tie for favourite, or else for the lowest value.
func commonest[T cmp.Ordered](counts map[T]int, favourite T) T {
	best := favourite
	for value, count := range counts {
		if count > counts[best] || count == counts[best] && best != favourite && value < best {
			best = value
		}
	}
	return best
}
