// Package inventory reads devices' firmware, cables and bit error rates, by Gets in NVIDIA's vendor class.
// It works from the published view with a window of its own, and asks only when it is asked.
package inventory

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"weft/internal/discover"
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/subnet"
	"weft/internal/transport"
)

const (
	// InFlight is the most devices that are being asked at once.
	InFlight = 64
	// KeptFor is how long answers are kept, or restFactor times as long as they took. So no caller can keep the fabric busy.
	KeptFor    = 30 * time.Second
	restFactor = 9
)

// ErrNoView says that no device can be reached by its LID.
var ErrNoView = errors.New("devices are asked by LID, and this port is not Active, or the subnet has not been read yet")

// Scope is what to read. The zero value is every node's firmware.
type Scope struct {
	// Only, unless nil, chooses nodes by their GUIDs.
	Only   func(ib.GUID) bool
	Cables bool
}

// subject is what one reading is of.
type subject struct {
	node   ib.GUID
	cables bool
}

// Reader asks the devices, and keeps their answers. Its methods may be called from any goroutine.
type Reader struct {
	requester *transport.Requester
	view      func() *subnet.View
	// more wakes Run, which closes stopped when it returns.
	more, stopped chan struct{}
	// visiting is Run's.
	visiting int

	// mu guards the rest, and every reading and batch.
	mu       sync.Mutex
	readings map[subject]*reading
	// waiting has the batches with visits that have not begun. The last goes first.
	waiting []*batch
}

// reading is one node's answer. Its device is nil until the visit has ended.
type reading struct {
	device *Device
	batch  *batch
}

// batch is the visits that one call of Read has caused.
type batch struct {
	waiting []*visit
	// done is closed, and expires set, when no visit is left.
	left           int
	done           chan struct{}
	began, expires time.Time
}

func (r *reading) hasExpired(now time.Time) bool {
	return r.batch.left == 0 && now.After(r.batch.expires)
}

// New returns a reader that has not started. It owns the requester. The view is nil while there is none.
func New(requester *transport.Requester, view func() *subnet.View) *Reader {
	return &Reader{
		requester: requester, view: view, readings: map[subject]*reading{},
		more: make(chan struct{}, 1), stopped: make(chan struct{}),
	}
}

// Run serves Read until ctx ends.
func (r *Reader) Run(ctx context.Context) {
	defer close(r.stopped)
	r.requester.Run(ctx, r.more, r.feed)
}

// feed takes the newest batch first, so that a question about one node does not wait for the whole fabric.
func (r *Reader) feed() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for ; r.visiting < InFlight && len(r.waiting) > 0; r.visiting++ {
		b := r.waiting[len(r.waiting)-1]
		b.waiting[0].start()
		if b.waiting = b.waiting[1:]; len(b.waiting) == 0 {
			r.waiting, b.waiting = r.waiting[:len(r.waiting)-1], nil
		}
	}
}

// Read returns the devices in order of GUID, from recent answers where it has them. Aggregation nodes are left out.
// If ctx ends first, those that remain have ErrNotYet, and the reading goes on for the next call.
func (r *Reader) Read(ctx context.Context, scope Scope) ([]Device, error) {
	view := r.view()
	if view == nil {
		return nil, ErrNoView
	}
	var nodes []fabric.NodeID
	for id, node := range view.AllNodes() {
		if (scope.Only == nil || scope.Only(node.Info.NodeGUID)) && !discover.IsAggregationNode(&node.Info) {
			nodes = append(nodes, id)
		}
	}
	hopeless := scout(view, nodes, func(scouts []fabric.NodeID) []Device { return r.read(ctx, view, scouts, scope.Cables, nil) })
	return r.read(ctx, view, nodes, scope.Cables, hopeless), nil
}

func (r *Reader) read(ctx context.Context, view *subnet.View, nodes []fabric.NodeID, cables bool, hopeless map[fabric.NodeID]bool) []Device {
	readings := r.order(view, nodes, cables, hopeless)
	for _, reading := range readings {
		select {
		case <-reading.batch.done:
		case <-ctx.Done():
		case <-r.stopped:
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	devices := make([]Device, len(nodes))
	for i, reading := range readings {
		if reading.device != nil {
			devices[i] = *reading.device
		} else {
			devices[i] = unknown(view, nodes[i], cables, ErrNotYet)
		}
	}
	return devices
}

func unknown(view *subnet.View, id fabric.NodeID, cables bool, why error) Device {
	d := blank(view, id, cables)
	d.Unknown = why
	d.giveUp(why)
	return d
}

// order finds or starts a reading of each node.
func (r *Reader) order(view *subnet.View, nodes []fabric.NodeID, cables bool, hopeless map[fabric.NodeID]bool) []*reading {
	r.mu.Lock()
	defer r.mu.Unlock()
	b := &batch{began: time.Now(), done: make(chan struct{})}
	maps.DeleteFunc(r.readings, func(_ subject, old *reading) bool { return old.hasExpired(b.began) })
	readings := make([]*reading, len(nodes))
	for i, id := range nodes {
		key := subject{view.Node(id).Info.NodeGUID, cables}
		if readings[i] = r.readings[key]; readings[i] != nil {
			continue
		}
		readings[i] = &reading{batch: b}
		to, err := agentOf(view, id)
		if hopeless[id] {
			err = errLikeSilent
		}
		if err != nil {
			// That cost the fabric nothing, so it is not kept.
			readings[i].device = new(unknown(view, id, cables, err))
			continue
		}
		v := &visit{Device: blank(view, id, cables), requester: r.requester, name: key.node.String(), to: to}
		v.done = func() { r.finish(readings[i], &v.Device) }
		r.readings[key], b.waiting = readings[i], append(b.waiting, v)
	}
	if b.left = len(b.waiting); b.left == 0 {
		close(b.done)
		return readings
	}
	r.waiting = append(r.waiting, b)
	select {
	case r.more <- struct{}{}:
	default:
	}
	return readings
}

func (r *Reader) finish(reading *reading, device *Device) {
	r.visiting--
	r.mu.Lock()
	defer r.mu.Unlock()
	b := reading.batch
	reading.device = new(*device)
	if b.left--; b.left == 0 {
		b.expires = time.Now().Add(max(KeptFor, restFactor*time.Since(b.began)))
		close(b.done)
	}
}
