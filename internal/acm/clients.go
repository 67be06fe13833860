package acm

import (
	"context"
	"errors"
	"net"
	"sync"
	"syscall"
	"time"

	"weft/internal/fault"
)

// acceptPause follows a failure to accept, as when descriptors have run out.
const acceptPause = 100 * time.Millisecond

// Serve answers clients until ctx ends, and then closes the listener.
func (s *Service) Serve(ctx context.Context, listener net.Listener) {
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	var board *poller
	if _, isSocket := listener.(syscall.Conn); isSocket {
		// Without one, answers only cost more.
		if board, _ = newPoller(); board != nil {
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
