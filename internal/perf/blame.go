package perf

// CableCounters point to the cable. The other errors tell of routes, keys, congestion and reboots.
const CableCounters Set = 1<<SymbolErrors | 1<<LinkRecoveries | 1<<ReceiveErrors | 1<<IntegrityErrors

// ErrorsPerDown are allowed for each time that a link has gone down, as a reboot at one end leaves errors at the other.
// It is what infiniband-diags' error_thresholds suggests for each of these counters.
const ErrorsPerDown = 10

// CableErrors is the sum of the CableCounters.
func (p *Port) CableErrors() (sum uint64) {
	for c := range CableCounters.All() {
		sum += p.Totals[c]
	}
	return sum
}
