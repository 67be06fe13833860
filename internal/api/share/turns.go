package share

import (
	"context"
	"sync"
)

// Turns limit how much work runs at once. Clients take turns, so a long line of one client's delays another by one piece.
type Turns struct {
	running chan struct{}

	// mu guards lines, and the length of each.
	mu    sync.Mutex
	lines map[string]*line
}

type line struct {
	// head is held by the one piece of a client's work that runs, or is next to.
	head   chan struct{}
	length int
}

// NewTurns lets that many clients work at once.
func NewTurns(limit int) *Turns {
	return &Turns{running: make(chan struct{}, limit), lines: map[string]*line{}}
}

// Do runs work in the client's turn, unless ctx ends first.
func (t *Turns) Do(ctx context.Context, client string, work func()) error {
	own := t.join(client)
	defer t.quit(client, own)
	for _, door := range []chan struct{}{own.head, t.running} {
		select {
		case door <- struct{}{}:
			defer func() { <-door }()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	work()
	return nil
}

func (t *Turns) join(client string) *line {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.lines[client] == nil {
		t.lines[client] = &line{head: make(chan struct{}, 1)}
	}
	t.lines[client].length++
	return t.lines[client]
}

func (t *Turns) quit(client string, own *line) {
	t.mu.Lock()
	defer t.mu.Unlock()
	own.length--
	if own.length == 0 {
		delete(t.lines, client)
	}
}
