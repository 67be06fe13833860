package sm

import (
	"context"

	"weft/internal/apply"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
)

// portKeys is what the manager knows of M_Keys. Its zero value is ready.
type portKeys struct{}

// loadKeys is called once, before the first request.
func (l *loop) loadKeys() (fault.List, error) { return nil, nil }

// forgetRoutes is called before each discovery.
func (l *loop) forgetRoutes() {}

// learnKeys is called after each discovery, also a standby's.
func (l *loop) learnKeys(*fabric.Fabric, *fault.List) {}

// changeKeys is called in each of a master's sweeps, after the ports' other settings.
func (l *loop) changeKeys(context.Context, *fabric.Fabric, *apply.Round, *fault.List) error {
	return nil
}

// renewLeases is called each second between a master's sweeps, and reports whether one is due.
func (l *loop) renewLeases(context.Context) (bool, error) { return false, nil }

// checkKey judges the M_Key of an SMInfo request, on the goroutine that answers SMPs.
func (m *Manager) checkKey(*mad.SMP) (answer, showSMKey bool) { return true, true }

// keyOf is the M_Key for a TrapRepress, on the goroutine that answers SMPs.
func (m *Manager) keyOf(ib.LID) ib.MKey { return 0 }
