package fabric

import (
	"weft/internal/ib"
	"weft/internal/mad"
)

// Adaptive is what is known of adaptive routing (AR) on a switch. It is carried from sweep to sweep with the LFT.
type Adaptive struct {
	State AdaptiveState
	// Caps is what the switch declares, or zero if it has not said.
	Caps mad.VendorCaps
	// Checked says that the AR table has the layout that weft infers, so that vendor attributes may be written.
	Checked bool
	// Failure is why State is not AdaptiveOff although the whole LFT has been written. It is empty until then.
	Failure string
	// Groups is nil unless the switch routes adaptively and they could be read. It never changes.
	Groups *ARGroups
}

// ARGroups are the ports among which a switch chooses.
type ARGroups struct {
	// Of has for each LID its group's number plus one, or 0 if it takes only its static port.
	Of []uint16
	// Masks is indexed by the number.
	Masks []mad.ARMask
}

// For is nil for a LID that takes only its static port. g may be nil.
func (g *ARGroups) For(lid ib.LID) *mad.ARMask {
	if g == nil || int(lid) >= len(g.Of) || g.Of[lid] == 0 {
		return nil
	}
	return &g.Masks[g.Of[lid]-1]
}

// AdaptiveState says whether a switch forwards by its LFT.
type AdaptiveState uint8

// The states.
const (
	// AdaptiveUnasked is also the lasting state of a switch that has no vendor attributes.
	AdaptiveUnasked AdaptiveState = iota
	AdaptiveOff
	// AdaptiveUnread is for a switch that fell silent. The next sweep asks again.
	AdaptiveUnread
	// AdaptiveUnknown is for one that answers, but not about this.
	AdaptiveUnknown
	// AdaptiveOn covers AR, fast recovery and private LFTs. Switch.Table then has the static ports.
	AdaptiveOn
)

// UsesLFT reports whether the LFT that the switch shows is the one that it forwards by.
func (a *Adaptive) UsesLFT() bool { return a.State <= AdaptiveOff }

// IsDue reports whether the switch still has to be given its whole LFT.
func (a *Adaptive) IsDue() bool { return a.State >= AdaptiveUnknown && a.Failure == "" }

// IsStuck reports whether the switch is known to keep its groups, whatever is written to it.
func (a *Adaptive) IsStuck() bool { return a.State == AdaptiveOn && a.Failure != "" }
