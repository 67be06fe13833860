package sa

import "weft/internal/transport"

// Responder answers as each of the Server's goroutines does. A response is good until the next.
func (s *Server) Responder() func(transport.Packet) []byte {
	q := s.newQuery()
	return func(p transport.Packet) []byte { return q.respond(p, lookupBudget) }
}

// HoldState keeps the state's lock, as a long change would, until release is called.
func (s *Server) HoldState() (release func()) {
	s.mu.Lock()
	return s.mu.Unlock
}
