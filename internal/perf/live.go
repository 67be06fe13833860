package perf

import (
	"context"
	"maps"
	"sync"
	"time"

	"weft/internal/ib"
)

const (
	// Readings that questions cause are at least liveRest apart, and together send a request in each livePace at most.
	liveRest = time.Second
	livePace = 200 * time.Microsecond
	// followedFor is how long a port is read after it was last asked about.
	followedFor = 5 * time.Second
)

// followed are the ports that are read live. Asking only marks them, so no number of callers raises the pace.
type followed struct {
	// mu guards ports.
	mu    sync.Mutex
	ports map[ib.NodePort]interest
}

type interest struct {
	// until counts from the manager's epoch, and tries up to the two readings that make a rate.
	until time.Duration
	tries uint8
}

// Follow has ports read again and again for a few seconds, and reports whether their rates are from such readings yet.
// Those read only traffic, waiting and errors, and clear nothing.
func (m *Manager) Follow(ports []ib.NodePort) (isLive bool) {
	defer m.Notify()
	m.live.mu.Lock()
	defer m.live.mu.Unlock()
	if isLive = true; m.live.ports == nil {
		m.live.ports = map[ib.NodePort]interest{}
	}
	for _, port := range ports {
		was := m.live.ports[port]
		m.live.ports[port], isLive = interest{time.Since(m.epoch) + followedFor, was.tries}, isLive && was.tries == 2
	}
	return isLive
}

// wanted forgets the ports that nobody has asked about lately, and is nil if there are no others.
func (f *followed) wanted(now time.Duration) map[ib.NodePort]interest {
	f.mu.Lock()
	defer f.mu.Unlock()
	if maps.DeleteFunc(f.ports, func(_ ib.NodePort, i interest) bool { return i.until < now }); len(f.ports) == 0 {
		f.ports = nil
	}
	return maps.Clone(f.ports)
}

// follow reads the followed ports if that is due. It returns when it next is, or zero.
func (m *Manager) follow(ctx context.Context) time.Time {
	if time.Now().Before(m.rested) {
		return m.rested
	}
	ports := m.live.wanted(time.Since(m.epoch))
	if ports == nil {
		return time.Time{}
	}
	// A port that fails shows as Stale.
	_ = m.read(ctx, order{asked: true, only: ports})
	m.live.mu.Lock()
	defer m.live.mu.Unlock()
	for port := range ports {
		i := m.live.ports[port]
		m.live.ports[port] = interest{i.until, min(i.tries+1, 2)}
	}
	return m.rested
}

// Refresh reads the fabric for a question about errors, if the pace of such readings allows. It waits for two readings
// to have been made, since the first shows no rise. If ctx ends first, the snapshot is as old as it says.
func (m *Manager) Refresh(ctx context.Context) {
	for m.send(ctx, order{asked: true}) == nil && m.Latest().Sweeps < 2 {
		select {
		case <-ctx.Done():
		case <-time.After(liveRest / 4):
		}
	}
}
