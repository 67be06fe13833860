// Package server serves a simulated network on ibsim's sockets, so that OpenSM
// and the stock tools can attach to it with ibsim-run.
package server

import (
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"weft/internal/sim"
	"weft/internal/transport/simwire"
)

// reapInterval is the longest that a killed client keeps its slot and its IsSM bit.
const reapInterval = 250 * time.Millisecond

// Server is a network's sockets. Its methods may be called from any goroutine.
type Server struct {
	name    simwire.Name
	network *sim.Network
	control *net.UnixConn
	// tasks counts the control goroutine, and two for each client.
	tasks sync.WaitGroup

	// mu guards the rest, and is never held while waiting for a client.
	mu      sync.Mutex
	clients [simwire.Slots]*client
	closed  bool
}

// Listen serves network until Close. An empty socket name means "sim".
func Listen(network *sim.Network, socketName string) (*Server, error) {
	name, err := simwire.ParseName(socketName)
	if err != nil {
		return nil, err
	}
	control, err := net.ListenUnixgram(simwire.Network, name.Control())
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("another simulator is using the socket name %q: stop it, or set IBSIM_SOCKNAME to another name", name)
	}
	if err != nil {
		return nil, fmt.Errorf("opening the simulator's sockets, which need Linux: %w", err)
	}
	replies, err := newReplier(control)
	if err != nil {
		return nil, errors.Join(err, control.Close())
	}
	s := &Server{name: name, network: network, control: control}
	s.tasks.Go(func() { s.serveControl(replies) })
	return s, nil
}

// Name is the IBSIM_SOCKNAME that clients need.
func (s *Server) Name() simwire.Name { return s.name }

// Close disconnects every client, and frees the socket name.
func (s *Server) Close() error {
	s.mu.Lock()
	s.closed = true
	for _, c := range s.clients {
		s.drop(c)
	}
	s.mu.Unlock()
	err := s.control.Close()
	s.tasks.Wait()
	return err
}

func (s *Server) serveControl(replies *replier) {
	var b [simwire.ControlSize + 1]byte
	for err := os.ErrDeadlineExceeded; !errors.Is(err, net.ErrClosed); {
		if errors.Is(err, os.ErrDeadlineExceeded) {
			s.mu.Lock()
			s.reap()
			s.mu.Unlock()
			_ = s.control.SetReadDeadline(time.Now().Add(reapInterval)) // fails only once closed, as the read will
		}
		var n int
		var from *net.UnixAddr
		if n, from, err = s.control.ReadFromUnix(b[:]); err != nil || from == nil {
			continue
		}
		if request, err := simwire.ParseControl(b[:n]); err == nil && replies.isReading(from.Name) {
			replies.send(s.answer(request, from.Name), from)
		}
	}
}

// List has a line for each client.
func (s *Server) List() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reap()
	var lines []string
	for _, c := range s.clients {
		if c != nil {
			lines = append(lines, c.String())
		}
	}
	return lines
}

// Disconnect frees a slot.
func (s *Server) Disconnect(slot int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if slot < 0 || slot >= len(s.clients) || s.clients[slot] == nil {
		return fmt.Errorf("there is no client %d: Attached lists them", slot)
	}
	s.drop(s.clients[slot])
	return nil
}
