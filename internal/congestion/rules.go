package congestion

import (
	"weft/internal/ib"
	"weft/internal/mad"
)

const (
	// MaxInFlight is the most requests on the wire, whatever the rules allow.
	MaxInFlight = 64
	// MaxDelays is the length of the longest table, which is also OpenSM's.
	MaxDelays = 2 * mad.CongestionBlockSize
)

// Rules are the administrator's choices. They never change once a Manager has seen them.
type Rules struct {
	On bool
	// Key goes with each request. It is never given to a device as its own.
	Key      ib.CCKey
	InFlight uint32
	Switch   mad.SwitchCongestion
	Adapter  mad.AdapterCongestion
	// Delays is the adapters' table.
	Delays []mad.Delay
}

// DefaultRules has OpenSM's defaults.
func DefaultRules() Rules { return Rules{InFlight: 500} }
