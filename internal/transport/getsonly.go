package transport

import (
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"weft/internal/mad"
)

// ErrNotAGet is what a port that only reads says to anything else.
var ErrNotAGet = errors.New("only Gets may be sent while weft observes")

// GetsOnly is port with no way to change anything: no Set, no subscription, and no answer to another's request.
func GetsOnly(port Port) Port { return getsOnly{port} }

// getsOnly does not embed its port, so that no method that is added to Port can pass by.
type getsOnly struct{ port Port }

func (g getsOnly) Send(p Packet) error {
	if !mad.OnlyReads(p.MAD) {
		return ErrNotAGet
	}
	return g.port.Send(p)
}

func (g getsOnly) Receive() (Packet, error) { return g.port.Receive() }
func (g getsOnly) Close() error             { return g.port.Close() }

const (
	// burstsPerSecond says how much of a second's budget may go at once.
	burstsPerSecond = 50
	// shortestPause keeps a requester that has spent its budget from waking for each request.
	shortestPause = 2 * time.Millisecond
)

// Budget is how many requests a second some requesters may send together, repeats included. Any goroutine may use it.
type Budget struct {
	limiter *rate.Limiter
	spent   atomic.Uint64
}

// NewBudget sets no limit for zero.
func NewBudget(perSecond int) *Budget {
	if perSecond == 0 {
		return &Budget{limiter: rate.NewLimiter(rate.Inf, 1)}
	}
	return &Budget{limiter: rate.NewLimiter(rate.Limit(perSecond), max(perSecond/burstsPerSecond, 1))}
}

// Spent counts the requests so far.
func (b *Budget) Spent() uint64 { return b.spent.Load() }

// resumesAt is zero if a request may go now. b may be nil.
func (b *Budget) resumesAt(now time.Time) time.Time {
	if b == nil || b.limiter.Limit() == rate.Inf {
		return time.Time{}
	}
	lack := 1 - b.limiter.TokensAt(now)
	if lack <= 0 {
		return time.Time{}
	}
	return now.Add(max(time.Duration(lack/float64(b.limiter.Limit())*float64(time.Second)), shortestPause))
}

func (b *Budget) spend(now time.Time) {
	if b != nil {
		b.limiter.ReserveN(now, 1)
		b.spent.Add(1)
	}
}

// NewObserver is NewRequester for one that can send only Gets, and keeps to a budget.
func (m *Mux) NewObserver(limits Limits, budget *Budget) *Requester {
	r := m.NewRequester(limits)
	r.port, r.budget = GetsOnly(m.port), budget
	return r
}
