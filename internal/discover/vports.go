package discover

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/smp"
	"weft/internal/transport"
)

const (
	// MaxVPortIndex bounds what one port can cost. An adapter has up to a few hundred functions.
	MaxVPortIndex = 1023
	// maxVPortPKeys does so for a vport, whose table has 128 entries on real adapters.
	maxVPortPKeys = 512
	// vportLooks is how often a port is read before a mismatch counts, as a function may come or go meanwhile.
	vportLooks = 3
)

// VPortOptions say how vports are read.
type VPortOptions struct {
	// ReadOnly leaves the flag for a change of state set.
	ReadOnly bool
	// Anew has the ports whose Active vports are read again too.
	Anew fabric.Scope
}

// VPorts brings up to date what is known of the vports on a scope's adapter ports. It follows Tables.
// Its only write clears a port's flag for a change of state.
func VPorts(ctx context.Context, client *smp.Client, f *fabric.Fabric, scope fabric.Scope, options VPortOptions) error {
	var ports []fabric.PortID
	for id, p := range f.PortsIn(scope) {
		info := &f.NodeOf(id).Info
		switch declares := p.Info.HasCap2(mad.Cap2Virtualization); {
		case !p.IsEnd || info.Type != ib.Adapter || !p.IsAlive():
		case declares || p.Virtualization.IsSupported() || p.Virtualization == nil && info.MayHaveVPorts():
			ports = append(ports, id)
		}
	}
	smp.StreamWide(ports, func(id fabric.PortID, next func()) {
		r := &vportReader{client: client, f: f, id: id, route: f.Route(id), known: f.Port(id).Virtualization, readOnly: options.ReadOnly, anew: options.Anew.Has(id), done: next}
		if scope.IsEverything() && r.known != nil && r.known.KeepsStateChange {
			// A function may have changed between the two Sets.
			r.known = new(*r.known)
			r.known.KeepsStateChange = false
		}
		r.start()
	})
	return client.Wait(ctx)
}

// vportReader reads one port.
type vportReader struct {
	client *smp.Client
	f      *fabric.Fabric
	id     fabric.PortID
	route  mad.Route
	// known is from the last look that went well, or nil.
	known          *fabric.Virtualization
	readOnly, anew bool
	looks          int
	cleared        bool
	// confirmed says that the port has passed the check with a vport above 0.
	confirmed bool
	done      func()
}

func (r *vportReader) start() {
	if r.f.Port(r.id).Info.HasCap2(mad.Cap2Virtualization) || r.known.IsSupported() && r.known.Info != (mad.VirtualizationInfo{}) {
		r.look()
		return
	}
	caps := new(mad.VendorCaps)
	askCaps(r.client, r.route, caps, func(err error) {
		switch {
		case IsSilence(err):
			r.fail(&fabric.Virtualization{}, fmt.Errorf("GeneralInfo: %w", err))
		case caps.Has(mad.VendorVirtualization):
			r.look()
		default:
			r.finish(fabric.NoVirtualization)
		}
	})
}

func (r *vportReader) look() {
	next := new(fabric.Virtualization)
	if r.looks++; r.known != nil {
		r.confirmed, next.KeepsStateChange = r.confirmed || r.known.Confirmed, r.known.KeepsStateChange
	}
	ask(r.client, r.route, 0, &next.Info, func(err error) {
		switch {
		case smp.Refused(err) && (r.known == nil || !r.known.Info.Enabled):
			r.finish(fabric.NoVirtualization)
		case err != nil:
			r.fail(next, fmt.Errorf("VirtualizationInfo: %w", err))
		case !next.Info.Enabled:
			r.finish(&fabric.Virtualization{Info: next.Info})
		case next.Info.Revision != 0:
			r.doubt(next, nil, fmt.Errorf("its VirtualizationInfo has revision %d, and only 0 is known", next.Info.Revision))
		default:
			readVPortStates(r.client, r.route, next.Info.Top, func(states []ib.PortState, err error) {
				if err != nil {
					r.fail(next, fmt.Errorf("VPortState: %w", err))
				} else {
					r.readEach(next, states)
				}
			})
		}
	})
}

// readVPortStates has Down for a state that is not defined.
func readVPortStates(client *smp.Client, route mad.Route, top ib.VPortIndex, done func([]ib.PortState, error)) {
	states := make([]ib.PortState, min(top, MaxVPortIndex)+1)
	var from func(first int)
	from = func(first int) {
		if first >= len(states) {
			for i, state := range states {
				if state < ib.StateDown || state > ib.StateActive {
					states[i] = ib.StateDown
				}
			}
			done(states, nil)
			return
		}
		block := new(mad.VPortStates)
		ask(client, route, uint32(first/mad.VPortStatesBlockSize), block, func(err error) {
			if err != nil {
				done(nil, err)
				return
			}
			from(first + copy(states[first:], block[:]))
		})
	}
	from(0)
}

// readEach is also the check that the modifier is right. Vport 0 is read for that even while it is Down.
func (r *vportReader) readEach(next *fabric.Virtualization, states []ib.PortState) {
	var due []int
	// A function may have been restarted just as it was made Active.
	anew := r.anew || next.Info.StateChange || r.known != nil && r.known.Incomplete
	for index, state := range states {
		v := fabric.VPort{Index: ib.VPortIndex(index), Info: mad.VPortInfo{State: state}}
		switch was := r.known.Find(v.Index); {
		case was != nil && was.IsActive() && v.IsActive() && !anew:
			next.VPorts = append(next.VPorts, *was)
		case state != ib.StateDown || index == 0:
			due, next.VPorts = append(due, len(next.VPorts)), append(next.VPorts, v)
		}
	}
	wasConfirmed, ownFails, otherPasses := r.confirmed, false, false
	smp.Each(due, func(at int, done func(error)) {
		v := &next.VPorts[at]
		listed, was := v.Info.State, r.known.Find(v.Index)
		r.readVPort(v, func(err error) {
			switch wasActive := was != nil && was.IsActive(); {
			case err != nil && wasActive && listed == ib.StateActive:
				*v = *was
			case err != nil:
				v.Info.State, next.Unread = ib.StateDown, next.Unread || listed == ib.StateActive && v.Index != 0
			case v.PKeys == nil && v.IsActive() && wasActive && was.Info.GUID == v.Info.GUID:
				v.Node, v.Description, v.PKeys, next.Incomplete = was.Node, was.Description, was.PKeys, true
			}
			ownFails, otherPasses = ownFails || err != nil && v.Index == 0, otherPasses || err == nil && v.Index != 0
			next.Incomplete = next.Incomplete || err != nil || v.PKeys == nil && v.Info.State != ib.StateDown
			done(err)
		})
	}, func(err error) {
		next.VPorts = slices.DeleteFunc(next.VPorts, func(v fabric.VPort) bool { return v.Info.State == ib.StateDown })
		// One function that passes proves the modifier, whatever a tenant has done to the others.
		r.confirmed = wasConfirmed || otherPasses && !ownFails
		switch _, isMismatch := errors.AsType[mismatchError](err); {
		case (isMismatch || smp.Refused(err)) && r.looks < vportLooks:
			r.look()
		case err != nil && !r.confirmed:
			r.doubt(next, states, err)
		default:
			next.Confirmed = r.confirmed
			r.noteRoutedLIDs(next)
			r.acknowledge(next)
		}
	})
}

// mismatchError is an answer that does not fit the modifier which is inferred.
type mismatchError string

func (e mismatchError) Error() string { return string(e) }

// readVPort fills in a vport that has the state which VPortState gives it. Only VPortInfo is part of the check, so the rest may stay unknown.
func (r *vportReader) readVPort(v *fabric.VPort, done func(error)) {
	own, listed, modifier := r.f.Port(r.id).GUID, v.Info.State, mad.VPortModifier(v.Index, 0)
	ask(r.client, r.route, modifier, &v.Info, func(err error) {
		switch {
		case err != nil:
			done(fmt.Errorf("VPortInfo of vport %d: %w", v.Index, err))
		case v.Index == 0 && v.Info.GUID != own:
			done(mismatchError(fmt.Sprintf("vport 0 shows the GUID %v, and not the port's", v.Info.GUID)))
		case v.Index != 0 && v.Info.GUID == own && !r.confirmed:
			done(mismatchError(fmt.Sprintf("the modifier for vport %d shows the port's own GUID", v.Index)))
		case v.Index != 0 && v.Info.State != listed:
			done(mismatchError(fmt.Sprintf("vport %d is %v in VPortState, and %v in VPortInfo", v.Index, listed, v.Info.State)))
		case v.Info.State <= ib.StateDown:
			v.Info.State = ib.StateDown
			done(nil)
		default:
			r.readVNode(v, func() { done(nil) })
		}
	})
}

func (r *vportReader) readVNode(v *fabric.VPort, done func()) {
	modifier, description := mad.VPortModifier(v.Index, 0), new(mad.VNodeDescription)
	v.Info.ClientReregister = false
	ask(r.client, r.route, modifier, &v.Node, func(err error) {
		if err != nil {
			done()
			return
		}
		// A vport works without a name.
		ask(r.client, r.route, modifier, description, func(error) {
			v.Description = description.NodeDescription
			ReadVPortPKeys(r.client, r.route, v, func(table []ib.PKey) {
				v.PKeys = table
				done()
			})
		})
	})
}

// ReadVPortPKeys gives nil for a table that cannot be read.
func ReadVPortPKeys(client *smp.Client, route mad.Route, v *fabric.VPort, done func([]ib.PKey)) {
	table, index := make([]ib.PKey, min(v.Node.PartitionCap, maxVPortPKeys)), v.Index
	var from func(first int)
	from = func(first int) {
		if first >= len(table) {
			done(table)
			return
		}
		block := new(mad.VPortPKeyBlock)
		ask(client, route, mad.VPortModifier(index, first/mad.PKeyBlockSize), block, func(err error) {
			if err != nil {
				done(nil)
				return
			}
			from(first + copy(table[first:], block.PKeyBlock[:]))
		})
	}
	from(0)
}

// acknowledge clears the flag, without which there may be no further trap, and then looks again for what changed just before.
func (r *vportReader) acknowledge(next *fabric.Virtualization) {
	if r.readOnly || r.cleared || !next.Info.StateChange {
		r.finish(next)
		return
	}
	r.known, r.anew, r.cleared, r.looks = next, false, true, 0
	var write func(bit bool)
	write = func(bit bool) {
		set := next.Info
		set.ClientReregister, set.StateChange = false, bit
		r.client.Set(r.route, 0, &set, func(err error) {
			if (err == nil || smp.Refused(err)) && (err != nil || set.StateChange) && !bit {
				write(true)
				return
			}
			next.KeepsStateChange = smp.Refused(err) || err == nil && set.StateChange
			r.look()
		})
	}
	if next.KeepsStateChange {
		r.finish(next)
	} else {
		write(false)
	}
}

// fail keeps what is known of a port that has fallen silent.
func (r *vportReader) fail(next *fabric.Virtualization, err error) {
	if !r.known.IsSupported() {
		r.doubt(next, nil, err)
		return
	}
	kept := *r.known
	kept.Incomplete = true
	r.finish(&kept)
}

// doubt is for a port that fails the check. states is nil if those are not known either.
func (r *vportReader) doubt(next *fabric.Virtualization, states []ib.PortState, err error) {
	doubted := &fabric.Virtualization{Info: next.Info, Doubt: err.Error(), Incomplete: errors.Is(err, transport.ErrNoAnswer), Unread: true}
	if states != nil {
		doubted.HostActive, doubted.Unread = states[0] == ib.StateActive, slices.Contains(states[1:], ib.StateActive)
	}
	r.noteRoutedLIDs(doubted)
	r.finish(doubted)
}

// noteRoutedLIDs is for the vports that cannot be read, and may be working with those.
func (r *vportReader) noteRoutedLIDs(next *fabric.Virtualization) {
	switch f, p := r.f, r.f.Port(r.id); {
	case !next.Unread:
	case r.known != nil && r.known.Unread:
		next.RoutedLIDs = r.known.RoutedLIDs
	case f.InUse(r.id) && p.Peer != fabric.NoPort && f.OnSwitch(p.Peer):
		lft, own := &f.Switches[f.NodeOf(p.Peer).Switch].LFT, ib.LIDRange{Base: p.Info.LID, LMC: p.Info.LMC}
		for lid := ib.LID(1); int(lid) < len(lft.Entries) && len(next.RoutedLIDs) < MaxVPortIndex; lid++ {
			if lft.Lookup(lid) == f.Port(p.Peer).Num && !own.Has(lid) {
				next.RoutedLIDs = append(next.RoutedLIDs, lid)
			}
		}
	}
}

// finish keeps the old record if it says the same, so that the port's page stays shared.
func (r *vportReader) finish(next *fabric.Virtualization) {
	if p := r.f.Port(r.id); !next.Equal(p.Virtualization) {
		p.Virtualization = next
	}
	r.done()
}
