package sa

import (
	"time"

	"weft/internal/mad"
	"weft/internal/transport"
)

const (
	// atOnceBudget allows the few paths of one pair of ports with a small LMC.
	atOnceBudget = 16 * pathCost
	// atOnceBurst is how far answering may run ahead of its half of the receiving goroutine's time.
	atOnceBurst = 2 * time.Millisecond
)

// receiver is what the goroutine that calls Receive answers with.
type receiver struct {
	query *query
	// Times count from began, which takes one reading of the clock instead of two.
	began time.Time
	// evenAt is when as much time will have gone to other things as to answers.
	evenAt time.Duration
}

// Receive is Accept, but answers a query for one pair's path itself, as waking another goroutine
// would cost more than that. One goroutine calls it, and waits for nothing but the Send of such an answer.
func (s *Server) Receive(p transport.Packet) {
	if len(p.MAD) < mad.HeaderSize || s.isOverRate(p) {
		return
	}
	// With both backlogs idle nobody's turn is taken, and no long table is in the way of Send.
	// A lookup can turn into a search, so they are looked at in that order.
	if !s.lookups.isIdle() || !s.searches.isIdle() || !s.answerAtOnce(p) {
		s.queue(p)
	}
}

// answerAtOnce leaves a flood to the backlog. Else it would wait in the port, before SMPs and without turns.
func (s *Server) answerAtOnce(p transport.Packet) bool {
	r := &s.receiver
	start := time.Since(r.began)
	if r.evenAt-start > 2*atOnceBurst {
		return false
	}
	q := r.query
	defer q.release()
	// A wrong key is logged, and the log may block.
	if q.read(p, atOnceBudget); q.header.Attr != mad.AttrPathRecord || !namesBothEnds(q.header.Mask) || q.hasWrongKey() {
		return false
	}
	response := q.response(len(p.MAD))
	answered := response != nil && q.answer.budget >= 0
	if answered {
		s.reply(p.Peer, response)
	}
	// Being descheduled once is no flood.
	r.evenAt = max(r.evenAt, start) + 2*min(time.Since(r.began)-start, atOnceBurst/4)
	return answered
}

// mayDawdle reports whether a query may wait or search. If not, it is marked as over its budget, to be left to a backlog.
func (q *query) mayDawdle() bool {
	if q.atOnce {
		q.answer.budget = -1
	}
	return !q.atOnce
}

// lockState takes the state's lock for reading, unless that needs a wait which the query may not have.
func (q *query) lockState() bool {
	if q.state.mu.TryRLock() {
		return true
	}
	if !q.mayDawdle() {
		return false
	}
	q.state.mu.RLock()
	return true
}
