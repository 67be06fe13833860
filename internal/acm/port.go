package acm

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"weft/internal/acm/wire"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

const (
	// reportedLife is an answer's while the SA reports the ports that come and go, and blindLife while it does not.
	reportedLife, blindLife = 10 * time.Minute, 10 * time.Second
	// saDepth is how many queries a port has at the SA at once.
	saDepth = 16
	// maxFlights bounds those and the ones that wait their turn.
	maxFlights = 1 << 14
)

// port asks the SA through one local port, and remembers the answers.
type port struct {
	link transport.Port
	log  *slog.Logger
	// longest is the most that the options let an answer live, or zero.
	longest time.Duration
	started time.Time
	// status is written by the service's loop.
	status     atomic.Pointer[transport.PortStatus]
	subscribed atomic.Bool
	// needsGRH is learnt from a refusal. Only the requester's goroutine uses it.
	needsGRH bool
	// more tells the requester of the backlog, and renew the subscriber of a new manager.
	more, renew chan struct{}
	// ended is closed when the link has failed or been closed.
	ended chan struct{}

	// mu guards the rest.
	mu      sync.Mutex
	cache   cache
	flights map[question]*flight
	backlog []transport.Request
}

// flight is a question that the SA has been asked. Its answer is set before done is closed.
type flight struct {
	answer
	done chan struct{}
}

// startPort runs until ctx ends or the link fails, and closes the link.
func startPort(ctx context.Context, link transport.Port, status *transport.PortStatus, getsReports bool, o *Options) *port {
	p := &port{
		link: link, log: o.Log.With("port", status.String()), longest: o.PathLife, started: time.Now(), cache: newCache(), flights: map[question]*flight{},
		more: make(chan struct{}, 1), renew: make(chan struct{}, 1), ended: make(chan struct{}),
	}
	p.status.Store(status)
	mux := transport.NewMux(link)
	requester := mux.NewRequester(transport.Limits{InFlight: saDepth, Timeout: o.Timeout, Retries: o.Retries})
	reports := make(chan transport.Packet, reportBacklog)
	ctx, stop := context.WithCancel(ctx)
	var tasks sync.WaitGroup
	tasks.Go(func() {
		defer stop()
		// The service's loop sees that the port has ended, and opens it again if it is still there.
		_ = mux.Serve(func(h mad.Header, packet transport.Packet) { p.takeReport(h, packet, reports) })
	})
	tasks.Go(func() { requester.Run(ctx, p.more, func() { p.feed(requester) }) })
	tasks.Go(func() { p.acknowledge(ctx, reports) })
	if getsReports {
		tasks.Go(func() { p.staySubscribed(ctx) })
	}
	go func() {
		defer close(p.ended)
		<-ctx.Done()
		_ = link.Close() // One that has gone cannot be closed cleanly.
		tasks.Wait()
	}()
	return p
}

// now reads one clock, where time.Now reads two.
func (p *port) now() time.Time { return p.started.Add(time.Since(p.started)) }

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// update drops every answer if the port has been down, or has another address, manager or partitions.
func (p *port) update(now *transport.PortStatus) {
	was := p.status.Swap(now)
	if was.Active == now.Active && was.LIDs == now.LIDs && was.ManagerLID == now.ManagerLID &&
		slices.Equal(was.GIDs, now.GIDs) && slices.Equal(was.PKeys, now.PKeys) {
		return
	}
	p.forget()
	signal(p.renew)
}

// forget drops every answer, and the belief that the SA reports changes.
func (p *port) forget() {
	p.subscribed.Store(false)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cache.clear()
	// Those who wait get the old answer, but nobody joins them.
	clear(p.flights)
}

func (p *port) drop(peer ib.GUID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cache.drop(peer)
}

func (p *port) life(subscribed bool) time.Duration {
	switch {
	case p.longest != 0:
		return p.longest
	case subscribed:
		return reportedLife
	default:
		return blindLife
	}
}

// patience says how a lookup treats the cache and a miss.
type patience struct{ noWait, askSA bool }

// lookup answers from the cache, or with the SA's answer to this or an identical question.
func (p *port) lookup(ctx context.Context, q *question, how patience, counts *counters) answer {
	p.mu.Lock()
	if a, hit := p.cache.get(q, p.now()); hit && !how.askSA {
		p.mu.Unlock()
		counts.add(routeHits)
		return a
	}
	f := p.flights[*q]
	if f == nil && len(p.flights) < maxFlights && len(p.backlog) < maxFlights {
		f = p.launch(*q, !how.askSA)
		counts.add(routeQueries)
	}
	p.mu.Unlock()
	switch {
	case f == nil:
		return answer{status: wire.NoMemory}
	case how.noWait:
		return answer{status: wire.NoData, pending: true}
	}
	aboutToWait(ctx)
	select {
	case <-f.done:
		return f.answer
	case <-p.ended:
		return answer{status: wire.NotConnected}
	case <-ctx.Done():
		return answer{status: wire.TimedOut}
	}
}

// launch is called with mu held.
func (p *port) launch(q question, keep bool) *flight {
	f, asked, life := &flight{done: make(chan struct{})}, p.cache.now, p.life(p.subscribed.Load())
	p.flights[q] = f
	f.path = q.record
	p.submit(mad.MethodGet, &f.path, q.mask, func(err error) {
		f.status = statusOf(err)
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.flights[q] == f {
			delete(p.flights, q)
		}
		switch {
		case keep && f.status == wire.OK:
			p.remember(&q, &f.path, asked, life)
		case keep && f.status == wire.NoData:
			p.cache.put(&q, f.answer, asked, time.Now(), refusalLife)
		case f.status == wire.NoData:
			// The SA has denied a path that may have come from the cache.
			p.cache.drop(q.record.DGID.GUID())
		}
		close(f.done)
	})
	return f
}

// remember keeps the answer to a question by GID for the same question by LID too. It is called with mu held.
func (p *port) remember(q *question, path *mad.PathRecord, asked epoch, life time.Duration) {
	now := time.Now()
	p.cache.put(q, answer{path: *path}, asked, now, life)
	if q.mask.Has(mad.PathDGID) && !path.DGID.IsMulticast() && path.DGID.Prefix() == path.SGID.Prefix() {
		byLID := *q
		byLID.record.DGID, byLID.record.DLID, byLID.mask = ib.GID{}, path.DLID, q.mask&^mad.PathDGID|mad.PathDLID
		p.cache.put(&byLID, answer{path: *path}, asked, now, life)
	}
}
