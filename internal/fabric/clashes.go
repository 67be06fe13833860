package fabric

import (
	"slices"

	"weft/internal/ib"
)

// MarkClashingLIDs takes Ready from each end port whose LID is invalid or another's, so
// that routes are planned for sound LIDs only. A second master can change one at any time.
func (f *Fabric) MarkClashingLIDs() {
	taken := make([]bool, ib.MaxUnicastLID+1)
	claim := func(p *Port) {
		if !p.IsEnd || !p.Ready {
			return
		}
		first, end := int(p.Info.LID), int(p.Info.LID)+p.Info.LMC.Count()
		if p.Ready = first != 0 && end <= len(taken) && !slices.Contains(taken[first:end], true); p.Ready {
			for lid := first; lid < end; lid++ {
				taken[lid] = true
			}
		}
	}
	claim(&f.Ports[f.Local])
	for id, p := range f.AllPorts() {
		if id != f.Local {
			claim(p)
		}
	}
}
