package operate

import (
	"sync"
	"time"

	"weft/internal/api"
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/perf"
)

// errorCount is the reading of the counters that the links' records go up to.
type errorCount struct {
	mu   sync.Mutex
	upTo *perf.Snapshot
}

// countErrors adds what has risen since the last reading. A port's first reading has errors of unknown age, which do not count.
func (b *Backend) countErrors() {
	c := &b.history.errors
	c.mu.Lock()
	defer c.mu.Unlock()
	was, now, view := c.upTo, b.Manager.LastCounters(), b.Manager.Seen()
	if view == nil || b.history.follower.isOn.Load() {
		// The master counts meanwhile.
		c.upTo = nil
		return
	}
	if c.upTo = now; was == now || was == nil {
		return
	}
	for _, p := range now.All() {
		if p.CableErrors() == 0 {
			continue
		}
		before := was.Find(p.Node, p.Port)
		if before == nil || p.CableErrors() <= before.CableErrors() {
			continue
		}
		// A host chooses its GUID, so its errors are kept under the switch's port.
		first := p.NodePort
		if id := view.FindPort(p.Node, p.Port); id != fabric.NoPort && view.Port(id).Peer != fabric.NoPort && !view.IsFirstEnd(id) {
			first = view.NameOf(view.Port(id).Peer)
		}
		b.history.ledger.CountErrors(first, p.CableErrors()-before.CableErrors(), p.Read)
	}
}

func (b *Backend) addRecord(link *api.Link, since time.Time) {
	if record := b.history.ledger.Record(since, ib.NodePort(placeOfEnd(link.A)), ib.NodePort(placeOfEnd(link.B))); !record.Last.IsZero() {
		link.Record = &record
	}
}
