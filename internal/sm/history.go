package sm

import (
	"context"

	"weft/internal/replica"
	"weft/internal/sm/failover"
)

// History is what remembers the manager's events.
type History interface {
	failover.History
	// Run lasts as long as the manager's other tasks, and Close follows the end of them all.
	Run(ctx context.Context)
	Close()
}

// KeepHistory has a manager that has not started run a history, and copy it to its standbys.
func (m *Manager) KeepHistory(history History) {
	m.board.mu.Lock()
	defer m.board.mu.Unlock()
	m.board.history = history
}

// history is nil for a manager that keeps none.
func (m *Manager) history() History {
	m.board.mu.Lock()
	defer m.board.mu.Unlock()
	return m.board.history
}

// Peers are the other wefts. changed is closed when they may differ.
func (m *Manager) Peers() (states []replica.State, changed <-chan struct{}) {
	return m.exchange.States()
}

// OfferHistory gives the summary its LastEvent, and has the sections made anew if the version is new. One goroutine calls it.
func (m *Manager) OfferHistory(lastEvent, version uint64) {
	if own, _ := m.exchange.Offered(replica.Events); own.LastEvent != lastEvent {
		m.exchange.Publish(func(s *replica.Summary, _ map[replica.Kind]*replica.Section) { s.LastEvent = lastEvent })
	}
	if m.board.historyVersion.Swap(version) != version {
		m.copier.Wake()
	}
}
