package daemon

import (
	"weft/internal/sm"
	"weft/internal/store"
)

// ClaimState gives options their state folder, which is common unless another manager on this host has that.
func ClaimState(common store.Dir, options *sm.Options) (state store.Dir, release func()) {
	guid := options.Config.GUID
	state, release = common.Claim(guid)
	if options.Store = state; state != common {
		// The log file may be shared too.
		options.Log = options.Log.With("guid", guid)
		options.Log.Info("this host has a manager on another port, so this one has a folder of its own", "folder", state)
	}
	return state, release
}
