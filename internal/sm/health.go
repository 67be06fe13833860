package sm

import (
	"context"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
)

// linkHealth is the manager's memory of traps and links. Its zero value is ready.
type linkHealth struct{}

// takeTrap runs on the goroutine that answers SMPs, which represses the trap afterwards.
func (m *Manager) takeTrap(p *mad.SMP, from ib.LID) {
	var notice mad.Notice
	if p.Attr != mad.AttrNotice || mad.Decode(&notice, p.Data[:]) != nil {
		return
	}
	m.sa.Forward(notice, from)
	switch notice.Trap {
	case mad.TrapLinkStateChanged, mad.TrapLocalChange, mad.TrapSystemImageChanged:
		if notice.Generic && m.latest.Load().SweepOnTrap {
			m.RequestSweep()
		}
	}
}

// planDetours is called after each discovery, with what it found.
func (l *loop) planDetours(*fabric.Fabric) {}

// judgeLinks is called in each of a master's sweeps, before anything is planned. previous may be nil.
func (l *loop) judgeLinks(_ context.Context, _, _ *fabric.Fabric, _ *fault.List) error { return nil }

// healthChanged is called each second between a master's sweeps, and reports whether one is due.
func (l *loop) healthChanged() bool { return false }
