package acm

import (
	"context"
	"errors"
	"net"
	"sync"
	"syscall"
	"time"

	"weft/internal/acm/wire"
	"weft/internal/fault"
	"weft/internal/ib"
)

const (
	// MaxClients is far above the processes of one host. One user may have half of them.
	MaxClients = 8192
	// acceptPause follows a failure to accept, as when descriptors have run out.
	acceptPause = 100 * time.Millisecond
)

// user is a client's user ID, or anonymous.
type user int64

const anonymous user = -1

// seats counts the clients of all listeners.
type seats struct {
	mu     sync.Mutex
	taken  int
	byUser map[user]int
	// warned says that the limit has been logged.
	warned bool
}

// take also says whether a refusal is the first.
func (s *seats) take(u user) (ok, first bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.taken == MaxClients || s.byUser[u] == MaxClients/2 {
		first, s.warned = !s.warned, true
		return false, first
	}
	if s.byUser == nil {
		s.byUser = map[user]int{}
	}
	s.taken++
	s.byUser[u]++
	return true, false
}

func (s *seats) leave(u user) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.taken--
	if s.byUser[u]--; s.byUser[u] == 0 {
		delete(s.byUser, u)
		s.warned = false
	}
}

// Serve answers clients until ctx ends, and then closes the listener.
func (s *Service) Serve(ctx context.Context, listener net.Listener) {
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	var board *switchboard
	if _, isSocket := listener.(syscall.Conn); isSocket {
		// Without one, answers only cost more.
		if board, _ = newSwitchboard(); board != nil {
			defer board.close()
		}
	}
	var clients sync.WaitGroup
	defer clients.Wait()
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(acceptPause)
			continue
		}
		u := userOf(conn)
		if ok, first := s.seats.take(u); !ok {
			if _ = conn.Close(); first {
				var faults fault.List
				faults.Add(fault.ACMLimit, "turning clients away: there may be %d, and %d of one user", MaxClients, MaxClients/2)
				fault.NewLog(s.options.Log).Add(faults)
			}
			continue
		}
		clients.Go(func() {
			defer s.seats.leave(u)
			defer conn.Close()
			if board != nil && board.connect(ctx, s, conn) {
				return
			}
			defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
			s.converse(ctx, conn)
		})
	}
}

func (s *Service) reply(ctx context.Context, out []byte, h *wire.Header, body []byte, last *origin) []byte {
	q, status := wire.ParseQuery(body)
	switch {
	case h.Op == wire.Endpoints:
		return s.describe(out, h, int(h.Data[0]), ib.PortNum(h.Data[1]))
	case h.Op == wire.Counters && status == wire.OK:
		return s.showCounters(out, h, int(h.Data[1]), &q)
	case status != wire.OK:
		s.total.count(status)
		return h.Refuse(out, status)
	}
	r := s.resolve(ctx, &q, last)
	if r.status != wire.OK {
		s.options.Log.Debug("not resolved", "source", q.Source, "destination", q.Destination, "dgid", q.Path.DGID, "dlid", q.Path.DLID, "status", r.status)
		return h.Refuse(out, r.status)
	}
	return h.Path(out, &r.path, r.source)
}

// describe numbers the endpoints from 1, among those on ports of that number, or on all for 0.
func (s *Service) describe(out []byte, h *wire.Header, index int, number ib.PortNum) []byte {
	for _, e := range s.view.Load().endpoints {
		if number != 0 && e.Number != number {
			continue
		}
		if index--; index == 0 {
			return h.Endpoint(out, &wire.Endpoint{NodeGUID: e.NodeGUID, Port: e.Number, Ports: e.Ports, PKey: e.key, Addresses: e.addresses})
		}
	}
	return h.Refuse(out, wire.Invalid)
}

func (s *Service) showCounters(out []byte, h *wire.Header, index int, q *wire.Query) []byte {
	switch v := s.view.Load(); {
	case index == 0 && q.Source == wire.Address{}:
		return h.Counters(out, s.total.read())
	case index == 0 && v.owners[q.Source].endpoint != nil:
		return h.Counters(out, v.owners[q.Source].counts.read())
	case index > 0 && index <= len(v.endpoints):
		return h.Counters(out, v.endpoints[index-1].counts.read())
	default:
		return h.Refuse(out, wire.BadSource)
	}
}
