package demo

import (
	"context"

	"weft/internal/policy/intent"
)

// memory is an sm.IntentStore that forgets when the demo ends.
type memory struct{ state intent.State }

func (m *memory) LoadIntent(context.Context) (intent.State, error) { return m.state, nil }

func (m *memory) UpdateIntent(_ context.Context, edit func(intent.State) intent.State) (intent.State, error) {
	m.state = edit(m.state)
	return m.state, nil
}
