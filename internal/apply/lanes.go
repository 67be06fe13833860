package apply

import (
	"context"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/plan"
	"weft/internal/smp"
)

const lanesField = "a QoS table"

// write is one Set, made only when its turn comes.
type write struct {
	modifier uint32
	attr     func() mad.Attribute
}

// Lanes writes the SL to VL and arbitration tables of each port that has not
// confirmed the planned ones. They are not read first, which would cost as much.
func (r *Round) Lanes(ctx context.Context, settings *plan.Settings) error {
	if settings.AwaitsRoutes {
		return nil
	}
	defer r.reportDeclined()
	for node := range r.fabric.Nodes {
		var due []fabric.PortID
		for id, p := range r.fabric.PortsOf(fabric.NodeID(node)) {
			want := settings.Lanes(id)
			if want == nil {
				p.Lanes = nil
			} else if p.Ready && !p.Lanes.Equal(want) && !r.declined[declinedValue{r.key(id), lanesField, 0}] {
				due = append(due, id)
			}
		}
		smp.Stream(due, func(id fabric.PortID, next func()) { r.writeLanes(id, settings.Lanes(id), next) })
	}
	return r.client.Wait(ctx)
}

func (r *Round) writeLanes(id fabric.PortID, want *fabric.Lanes, done func()) {
	p := &r.fabric.Ports[id]
	p.Lanes = nil
	r.writeInTurn(p.Route, r.laneWrites(id, want), attempts, func(err error) {
		switch {
		case err == nil:
			p.Lanes = want
		case smp.Refused(err):
			// Traffic flows on the device's own tables, which is better than not at all.
			r.decline(id, lanesField, 0)
		default:
			r.faults.Add(fault.SetFailed, "cannot set the QoS tables of %s: %v", r.fabric.PortName(id), err)
			p.Ready = r.fabric.InUse(id)
		}
		done()
	})
}

func (r *Round) laneWrites(id fabric.PortID, want *fabric.Lanes) []write {
	p := &r.fabric.Ports[id]
	// Only a switch is told which ports are meant.
	var out, lastIn uint32
	if r.fabric.OnSwitch(id) {
		out, lastIn = uint32(p.Num), uint32(r.fabric.NodeOf(id).Info.NumPorts)
	}
	var writes []write
	low, high := p.ArbitrationCaps()
	for block, room := range []uint8{low, low, high, high} {
		if int(room) > block%2*mad.VLArbBlockSize {
			writes = append(writes, write{uint32(block+1)<<16 | out, func() mad.Attribute { return new(want.Arbitration[block]) }})
		}
	}
	if want.HasSLToVL {
		for in := range lastIn + 1 {
			writes = append(writes, write{in<<8 | out, func() mad.Attribute { return new(want.From(ib.PortNum(in))) }})
		}
	}
	return writes
}

// writeInTurn makes the writes one after another, and stops at the first that fails.
func (r *Round) writeInTurn(route mad.Route, writes []write, attemptsLeft int, done func(error)) {
	if len(writes) == 0 {
		done(nil)
		return
	}
	r.client.Set(route, writes[0].modifier, writes[0].attr(), func(err error) {
		switch {
		case err == nil:
			r.writeInTurn(route, writes[1:], attempts, done)
		case !smp.Refused(err) && attemptsLeft > 1:
			r.writeInTurn(route, writes, attemptsLeft-1, done)
		default:
			done(err)
		}
	})
}
