// Package share divides what a listener has among its clients, so that none can starve the others.
package share

import (
	"slices"
	"sync"
)

// Places are a fixed number of something. One client may use all while nobody else wants any.
type Places struct {
	// room has a token for each holder, until it has really left.
	room chan struct{}

	// mu guards the rest.
	mu sync.Mutex
	// holders leaves out those that were told to go. The oldest is first.
	holders []*holder
	counts  map[string]int
}

type holder struct {
	client string
	evict  func()
}

// NewPlaces makes that many.
func NewPlaces(limit int) *Places {
	return &Places{room: make(chan struct{}, limit), counts: map[string]int{}}
}

// Take gives a client a place until it calls leave. If none is free, it evicts the oldest holder of the client that has
// most, and waits for that one to leave. It refuses a client that would then have more than that one.
func (p *Places) Take(client string, evict func()) (leave func(), ok bool) {
	return p.take(&holder{client, evict}, false)
}

// Push is Take for places that are better lost than refused: a client that has most loses its own oldest.
func (p *Places) Push(client string, evict func()) (leave func()) {
	leave, _ = p.take(&holder{client, evict}, true)
	return leave
}

func (p *Places) take(h *holder, always bool) (leave func(), ok bool) {
	evicted, ok := p.enter(h, always)
	if !ok {
		return nil, false
	}
	if evicted != nil {
		evicted.evict()
	}
	p.room <- struct{}{}
	return sync.OnceFunc(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.remove(h)
		<-p.room
	}), true
}

func (p *Places) enter(h *holder, always bool) (evicted *holder, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.holders) == cap(p.room) {
		evicted = slices.MaxFunc(p.holders, func(a, b *holder) int { return p.counts[a.client] - p.counts[b.client] })
		if !always && p.counts[evicted.client] <= p.counts[h.client]+1 {
			return nil, false
		}
		p.remove(evicted)
	}
	p.holders = append(p.holders, h)
	p.counts[h.client]++
	return evicted, true
}

func (p *Places) remove(h *holder) {
	at := slices.Index(p.holders, h)
	if at < 0 {
		return
	}
	p.holders = slices.Delete(p.holders, at, at+1)
	p.counts[h.client]--
	if p.counts[h.client] == 0 {
		delete(p.counts, h.client)
	}
}
