package acm

import "sync"

// MaxClients is far above the processes of one host. One user may have half of them.
const MaxClients = 8192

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
