// Package sa is the subnet administrator: it answers hosts' queries from the
// published snapshot, and never waits for a sweep.
package sa

import (
	"bytes"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/subnet"
	"weft/internal/transport"
)

// Options connect a Server to its manager.
type Options struct {
	// Send is called from several goroutines, and must not keep the packet's MAD.
	Send func(transport.Packet) error
	// Reports carries notices to subscribers. The Server owns it.
	Reports *transport.Requester
	// Self is what the manager says of itself now.
	Self func() mad.SMInfo
	// Registered, if set, is told each port that has changed a registration, before the port has its answer.
	Registered func(port ib.GUID)
	// Refused, if set, is told when a port is first refused a broadcast group.
	Refused func(subnet.JoinRefused)
	Log     *slog.Logger
}

// Server answers requests.
type Server struct {
	*state
	options Options
	view    atomic.Pointer[View]
	// lingering says that view is only for the requests that still come after a handover. publishing is held to change both.
	lingering  atomic.Bool
	publishing sync.Mutex
	// Each backlog has a goroutine of its own, so that a table never holds up a path or a join.
	lookups, searches *backlog
	// shed is filled by Accept with a sender whose request found no room, and drained by warnOfShed.
	shed                                             chan shedRequest
	wrongKey, overload, overRate, untrusted, spoofed warning
	rate                                             rateLimiter
	tally                                            tally
	refusals                                         refusals
	receiver                                         receiver
}

// NewServer makes a Server that holds requests until it is given a View.
func NewServer(options Options) *Server {
	if options.Log == nil {
		options.Log = slog.New(slog.DiscardHandler)
	}
	s := &Server{
		state: newState(options), options: options,
		lookups: newBacklog(lookupLimits), searches: newBacklog(searchLimits),
		shed: make(chan shedRequest, 1),
	}
	s.receiver = receiver{query: &query{server: s, state: s.state, atOnce: true}, began: time.Now()}
	return s
}

// Publish sets what requests are answered from, or with nil, says that the
// manager is not the master. One goroutine calls it.
func (s *Server) Publish(view *View) {
	s.publishing.Lock()
	defer s.publishing.Unlock()
	if s.lingering.Load() && view == nil {
		return
	}
	s.endLinger()
	s.publish(view)
	s.view.Store(view)
	signal(s.lookups.wake)
	signal(s.searches.wake)
}

// Withdraw ends the view of a manager that has lost its link. Registrations stay, in case that is back before another manager is.
func (s *Server) Withdraw() { s.view.Store(nil) }

// Linger goes on answering until EndLinger, for the hosts that do not know of a new master yet.
func (s *Server) Linger() { s.lingering.Store(true) }

// EndLinger is Publish(nil), unless something has been published since Linger. Any goroutine may call it.
func (s *Server) EndLinger() {
	s.publishing.Lock()
	defer s.publishing.Unlock()
	s.endLinger()
}

func (s *Server) endLinger() {
	if s.lingering.Load() {
		s.view.Store(nil)
		s.publish(nil)
		s.lingering.Store(false)
	}
}

// View is what was last published, and nil from Linger on.
func (s *Server) View() *View {
	if s.lingering.Load() {
		return nil
	}
	return s.view.Load()
}

// Accept queues a copy of a request for Run. It never blocks.
func (s *Server) Accept(p transport.Packet) {
	if len(p.MAD) >= mad.HeaderSize && !s.isOverRate(p) {
		s.queue(p)
	}
}

func (s *Server) queue(p transport.Packet) {
	p.MAD = p.MAD[:min(len(p.MAD), maxRequestSize)]
	if header := mad.PeekSAHeader(p.MAD); isLookup(&header) {
		s.enqueue(s.lookups, p)
	} else {
		s.enqueue(s.searches, p)
	}
}

// Run serves requests until ctx ends.
func (s *Server) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.run(ctx) })
	group.Go(func() error { s.serve(ctx, s.lookups, lookupBudget); return nil })
	group.Go(func() error { s.serve(ctx, s.searches, searchBudget); return nil })
	group.Go(func() error { s.warnOfShed(ctx); return nil })
	return group.Wait()
}

func (s *Server) serve(ctx context.Context, queue *backlog, budget int) {
	q := s.newQuery()
	for r := queue.next(ctx, nil); r != nil; r = queue.next(ctx, r) {
		if !s.awaitView(ctx, queue, r) {
			s.tally.countBusy(r.MAD)
			continue
		}
		if s.dropStale(r) {
			continue
		}
		began := time.Now()
		switch response := q.respond(r.Packet, budget); {
		case response == nil:
			s.tally.dropped.Add(1)
		case q.answer.budget < 0 && queue == s.lookups:
			// It only looked cheap, like a table of the paths between ports with many LIDs or aliases.
			s.enqueue(s.searches, r.Packet)
		default:
			s.reply(r.Peer, response)
		}
		q.release()
		queue.charge(r.requester, time.Since(began))
	}
}

func (s *Server) reply(peer transport.Address, response []byte) {
	s.tally.count(response)
	// A reply that cannot be sent is as good as lost, and the asker asks again.
	_ = s.options.Send(transport.Packet{Peer: peer, MAD: response})
}

// Answer returns the response to a request at once, or nil if it gets none.
func (s *Server) Answer(p transport.Packet) []byte {
	if len(p.MAD) < mad.HeaderSize {
		return nil
	}
	return bytes.Clone(s.newQuery().respond(p, searchBudget))
}
