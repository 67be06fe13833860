package record

import (
	"context"
	"fmt"
	"sync"

	"weft/internal/mad"
	"weft/internal/smp"
	"weft/internal/smp/mkey"
	"weft/internal/snapshot"
	"weft/internal/transport"
)

// inFlight is gentle on a fabric that has a manager at work.
const inFlight = 16

// Through takes a snapshot of the SMPs alone, with Gets only and the keys of a ring. It closes the port.
func Through(ctx context.Context, port transport.Port, limits transport.Limits, ring *mkey.Ring) (*snapshot.Snapshot, error) {
	recorder := NewRecorder(port)
	mux := transport.NewMux(recorder)
	if limits.InFlight == 0 || limits.InFlight > inFlight {
		limits.InFlight = inFlight
	}
	client := smp.NewClient(mux.NewObserver(limits, nil))
	client.ReadWithKeys(ring)
	ctx, end := context.WithCancelCause(ctx)
	var serving sync.WaitGroup
	serving.Go(func() { end(fmt.Errorf("lost the port: %w", mux.Serve(func(mad.Header, transport.Packet) {}))) })
	defer serving.Wait()
	// A port that has gone cannot be closed cleanly, and that has been reported.
	defer port.Close()
	return recorder.Take(ctx, client)
}
