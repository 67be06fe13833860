package operate

import (
	"context"

	"weft/internal/api"
)

var errNoCounters = api.Errorf(api.Conflict, "the performance manager is off")

// Counters implements api.Backend.
func (b *Backend) Counters(string) ([]api.Counters, error) { return nil, errNoCounters }

// ReadCounters implements api.Backend.
func (b *Backend) ReadCounters(context.Context, string, bool) error { return errNoCounters }
