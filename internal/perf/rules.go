package perf

import (
	"cmp"
	"time"

	"weft/internal/subnet"
)

const (
	// MaxInFlight is the most requests that are ever on the wire, and gentleInFlight the most for a reading that nobody waits for.
	MaxInFlight    = 64
	gentleInFlight = 8
	// Without an Interval, a master that does not clear takes pacePerPort, from leastInterval up to OpenSM's usualInterval.
	pacePerPort   = 3 * time.Millisecond
	leastInterval = 5 * time.Second
	usualInterval = 180 * time.Second
	// firstDelay leaves the moment after its start to the hosts' joins.
	firstDelay = time.Second
)

// Rules are the administrator's choices. Each is named after its option.
type Rules struct {
	// On is false only with perfmgr FALSE. Clears, for the counters that fill up, is true only with perfmgr TRUE.
	On, Clears bool
	// Interval (perfmgr_sweep_time_s) is from the start of one reading of the fabric to the next, or zero if it is not set.
	Interval time.Duration
	// InFlight (perfmgr_max_outstanding_queries) counts up to MaxInFlight.
	InFlight int
	// Redirect (perfmgr_redir) follows an agent that names another address.
	Redirect bool
	// IgnoreAdapters (perfmgr_ignore_cas) leaves hosts alone.
	IgnoreAdapters bool
	// HideAbsent (perfmgr_rm_nodes) leaves the ports of nodes that have gone out of the snapshot.
	HideAbsent bool
	// AskCapabilities (perfmgr_query_cpi) reads ClassPortInfo. Without it only PortCounters is read.
	AskCapabilities bool
	// AlertOnErrors (perfmgr_log_errors) raises an Alert when a port has ErrorThreshold (perfmgr_error_threshold) new errors in one reading.
	AlertOnErrors  bool
	ErrorThreshold uint64
	// AlertOnWait (perfmgr_xmit_wait_log) does so when PortXmitWait rises by WaitThreshold (perfmgr_xmit_wait_threshold).
	AlertOnWait   bool
	WaitThreshold uint64
}

// DefaultRules has OpenSM's defaults, but for a smaller window, and for reading unasked.
func DefaultRules() Rules {
	return Rules{
		On: true, InFlight: 32, Redirect: true, HideAbsent: true, AskCapabilities: true,
		AlertOnErrors: true, ErrorThreshold: 1, WaitThreshold: 0xffff,
	}
}

// lately is how long a port counts as erroring after its last error.
func (r *Rules) lately() time.Duration { return max(5*time.Minute, 2*r.LongestInterval()) }

// LongestInterval is Interval, or the most that it is where it is not set.
func (r *Rules) LongestInterval() time.Duration { return cmp.Or(r.Interval, usualInterval) }

func (r *Rules) intervalFor(view *subnet.View, ports int) time.Duration {
	if r.Interval != 0 || r.Clears || view.Observed != nil {
		return r.LongestInterval()
	}
	return min(max(time.Duration(ports)*pacePerPort, leastInterval), usualInterval)
}
