// Package election decides which of a subnet's managers is its master. It is
// the SMInfo state machine, with no I/O and no clock of its own.
package election

import (
	"cmp"
	"slices"
	"time"

	"weft/internal/ib"
)

const (
	// quickPoll is how often a standby asks, unless it is told otherwise.
	quickPoll = time.Second
	// stockPoll is OpenSM's interval, by which the wait for a silent master is reckoned.
	stockPoll = 10 * time.Second
)

// Rules are the administrator's choices.
type Rules struct {
	// Key is shared by the subnet's managers. With zero, none is checked.
	Key ib.SMKey
	// Allowed, unless it is empty, lists the ports of the only other managers that count.
	Allowed []ib.GUID
	// IgnoreOthers says that no other manager counts.
	IgnoreOthers bool
	// PollInterval is zero if it was not set.
	PollInterval time.Duration
	PollRetries  int
}

// DefaultRules has OpenSM's key and patience.
func DefaultRules() Rules { return Rules{Key: 1, PollRetries: 4} }

// Interval is the time between a standby's polls.
func (r *Rules) Interval() time.Duration { return cmp.Or(r.PollInterval, quickPoll) }

// Patience is how long a manager is waited for when there is no evidence that it is dead.
func (r *Rules) Patience() time.Duration {
	return cmp.Or(r.PollInterval, stockPoll) * time.Duration(r.PollRetries)
}

// HasSecretKey reports whether sm_key is the site's own. Old versions of OpenSM reverse the bytes of the default.
func (r *Rules) HasSecretKey() bool { return r.Key != 0 && r.Key != 1 && r.Key != 1<<56 }

func (r *Rules) allows(guid ib.GUID) bool {
	return !r.IgnoreOthers && (len(r.Allowed) == 0 || slices.Contains(r.Allowed, guid))
}

// Knows reports whether another manager has the right sm_key.
func (r *Rules) Knows(key ib.SMKey) bool { return r.Key == 0 || key == r.Key }

// Distrust is why a manager is never handed the subnet, or empty.
func (r *Rules) Distrust(p *Peer) string {
	switch {
	case r.IgnoreOthers:
		return "ignore_other_sm is set"
	case !r.allows(p.Info.GUID):
		return "it is not in allowed_sm_guids"
	case !p.Silent && !r.Knows(p.Info.Key):
		return "it does not show this manager's sm_key"
	default:
		return ""
	}
}
