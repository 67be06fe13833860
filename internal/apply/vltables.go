package apply

import (
	"context"
	"slices"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/plan"
	"weft/internal/smp"
)

const vlTablesField = "a QoS table"

// write is one Set, made only when its turn comes.
type write struct {
	modifier uint32
	attr     func() mad.Attribute
	// excuse, if not nil, takes a refusal, and the other writes go on.
	excuse func()
	// isKept, if not nil, judges the reply.
	isKept func(mad.Attribute) bool
}

// VLTables writes the SL to VL and arbitration tables of each port that has not
// confirmed the planned ones. They are not read first, which would cost as much.
func (r *Round) VLTables(ctx context.Context, settings *plan.Settings) error {
	if settings.AwaitsRoutes {
		return nil
	}
	// due has a list for each node.
	var due [][]fabric.PortID
	for id, p := range r.ports() {
		want := settings.VLTables(id)
		if want == nil {
			p.VLTables = nil
		} else if r.fabric.Ready(id) && !p.VLTables.Equal(want) && !r.hasDeclined(id, vlTablesField, 0) {
			if len(due) == 0 || r.fabric.Port(due[len(due)-1][0]).Node != p.Node {
				due = append(due, nil)
			}
			due[len(due)-1] = append(due[len(due)-1], id)
		}
	}
	mapped, err := r.wildcardMaps(ctx, settings, due)
	if err != nil {
		return err
	}
	for _, ports := range due {
		smp.Stream(ports, func(id fabric.PortID, next func()) { r.writeVLTables(id, settings, mapped[id], next) })
	}
	return r.client.Wait(ctx)
}

// wildcardMaps gives a port that has one map for all of its inputs that map in one Set, and returns those that took it.
// It leaves alone the wildcard for outputs, which would give ports in service another port's map for a while.
func (r *Round) wildcardMaps(ctx context.Context, settings *plan.Settings, due [][]fabric.PortID) (mapped map[fabric.PortID]bool, err error) {
	if !settings.Policy.Maps.Wildcard {
		return mapped, nil
	}
	mapped = map[fabric.PortID]bool{}
	for _, ports := range due {
		ports = slices.DeleteFunc(slices.Clone(ports), func(id fabric.PortID) bool {
			want, sw := settings.VLTables(id), r.fabric.NodeOf(id).Switch
			return sw == fabric.NoSwitch || !r.fabric.Switches[sw].Info.TakesWildcardMaps() || !want.HasSLToVL || len(want.Exceptions) > 0
		})
		smp.Stream(ports, func(id fabric.PortID, next func()) {
			p := r.fabric.Port(id)
			p.VLTables = nil
			r.client.Set(r.fabric.Route(id), mad.SLToVLAllInputs|uint32(p.Num), new(settings.VLTables(id).SLToVL), func(err error) {
				mapped[id] = err == nil
				next()
			})
		})
	}
	return mapped, r.client.WaitLonger(ctx, settings.Policy.Maps.WildcardTimeout)
}

func (r *Round) writeVLTables(id fabric.PortID, settings *plan.Settings, mapped bool, done func()) {
	p, want := r.fabric.Port(id), settings.VLTables(id)
	p.VLTables = nil
	var mapRefused, arbitrationRefused bool
	writes := r.vlWrites(id, want, mapped, func() { mapRefused = true }, func() { arbitrationRefused = true })
	r.writeInTurn(r.fabric.Route(id), writes, attempts, func(err error) {
		switch {
		case err == nil && (arbitrationRefused || mapRefused && !settings.Policy.Maps.ExcuseRefusals):
			// Traffic flows on the device's own tables, which is better than not at all.
			r.decline(id, vlTablesField, 0)
		case err == nil && mapRefused:
			r.giveUp(id, vlTablesField, 0)
		case err == nil:
			p.VLTables = want
		default:
			r.faults.Add(fault.SetFailed, "cannot set the QoS tables of %s: %v", r.fabric.PortName(id), err)
			r.fabric.SetReady(id, r.fabric.InUse(id))
		}
		done()
	})
}

// vlWrites leaves out the maps that a wildcard has written, if the port is mapped.
func (r *Round) vlWrites(id fabric.PortID, want *fabric.VLTables, mapped bool, excuseMap, excuseArbitration func()) []write {
	p := r.fabric.Port(id)
	// Only a switch is told which ports are meant.
	var out, lastIn uint32
	if r.fabric.OnSwitch(id) {
		out, lastIn = uint32(p.Num), uint32(r.fabric.NodeOf(id).Info.NumPorts)
	}
	var writes []write
	low, high := p.ArbitrationCaps()
	for block, room := range []uint8{low, low, high, high} {
		if int(room) > block%2*mad.VLArbBlockSize {
			writes = append(writes, write{modifier: uint32(block+1)<<16 | out, attr: func() mad.Attribute { return new(want.Arbitration[block]) }, excuse: excuseArbitration})
		}
	}
	if mapped {
		// The wildcard need not cover a base port 0.
		if r.fabric.Switches[r.fabric.NodeOf(id).Switch].Info.EnhancedPort0 && want.FromPort0 == want.SLToVL {
			return writes
		}
		lastIn = 0
	}
	if want.HasSLToVL {
		for in := range lastIn + 1 {
			writes = append(writes, write{modifier: in<<8 | out, attr: func() mad.Attribute { return new(want.From(ib.PortNum(in))) }, excuse: excuseMap})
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
	attr := writes[0].attr()
	r.client.Set(route, writes[0].modifier, attr, func(err error) {
		switch {
		case err == nil && writes[0].isKept != nil && !writes[0].isKept(attr):
			done(errNotKept)
		case err == nil:
			r.writeInTurn(route, writes[1:], attempts, done)
		case smp.Refused(err) && writes[0].excuse != nil:
			writes[0].excuse()
			r.writeInTurn(route, writes[1:], attempts, done)
		case !smp.Refused(err) && attemptsLeft > 1:
			r.writeInTurn(route, writes, attemptsLeft-1, done)
		default:
			done(err)
		}
	})
}
