package perf

import "time"

// MaxInFlight is the most requests that are ever on the wire.
const MaxInFlight = 64

// Rules are the administrator's choices. Each is named after its option.
type Rules struct {
	// On is perfmgr.
	On bool
	// Interval (perfmgr_sweep_time_s) is from the start of one reading of the fabric to the next.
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

// DefaultRules has OpenSM's defaults, but for a smaller window.
func DefaultRules() Rules {
	return Rules{
		Interval: 180 * time.Second, InFlight: 32, Redirect: true, HideAbsent: true, AskCapabilities: true,
		AlertOnErrors: true, ErrorThreshold: 1, WaitThreshold: 0xffff,
	}
}

// lately is how long a port counts as erroring after its last error.
func (r *Rules) lately() time.Duration { return max(5*time.Minute, 2*r.Interval) }
