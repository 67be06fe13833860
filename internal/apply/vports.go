package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"weft/internal/discover"
	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/plan"
	"weft/internal/smp"
)

var errOtherVPort = errors.New("the function has been stopped or replaced meanwhile")

// vportWrite is the Sets to one vport. A port whose vports are in doubt has none in the fabric, and so gets no such Set.
type vportWrite struct {
	*Round
	fabric.Endpoint
}

func (w vportWrite) port() *fabric.Port   { return w.fabric.Port(w.Port) }
func (w vportWrite) vport() *fabric.VPort { return w.port().Virtualization.Find(w.Index) }

// eachVPort has start write to each vport in the scope, a few of each port at a time.
func (r *Round) eachVPort(ctx context.Context, start func(w vportWrite, done func())) error {
	var ports []fabric.PortID
	for id, p := range r.ports() {
		if p.Virtualization.IsOn() {
			ports = append(ports, id)
		}
	}
	for _, id := range ports {
		smp.Stream(r.fabric.Port(id).Virtualization.VPorts, func(v fabric.VPort, next func()) {
			start(vportWrite{r, fabric.Endpoint{Port: id, Index: v.Index}}, next)
		})
	}
	return r.client.Wait(ctx)
}

// fail has one fault for each port. It does not keep the subnet from being up, as a tenant can cause it.
func (w vportWrite) fail(what string, err error) {
	if !w.vportsFailed[w.Port] && !errors.Is(err, errOtherVPort) {
		w.vportsFailed[w.Port] = true
		w.faults.AddAt(w.fabric.NameOf(w.Port), fault.VPortFailed, "cannot %s vport %d (%v) of %s: %v", what, w.Index, w.vport().Info.GUID, w.fabric.PortName(w.Port), err)
	}
	w.port().MarkVPortsIncomplete()
}

// revokeVPortKeys is revokeKeys for the guests.
func (r *Round) revokeVPortKeys(ctx context.Context, settings *plan.Settings) error {
	return r.eachVPort(ctx, func(w vportWrite, done func()) {
		if v := w.vport(); w.IsVirtual() && v.IsActive() && v.PKeys != nil {
			w.writePKeys(surviving(v.PKeys, settings.VPortPKeys(w.Port, v)), attempts, done)
		} else {
			done()
		}
	})
}

// VPorts gives the vports of the ports that are Ready their P_Keys and LIDs, and marks those that may now carry traffic.
func (r *Round) VPorts(ctx context.Context, settings *plan.Settings) error {
	f := r.fabric
	err := r.eachVPort(ctx, func(w vportWrite, done func()) {
		if !f.IsReadyEnd(w.Port) {
			done()
			return
		}
		w.recheckOwnTable(func() {
			w.writePKeys(settings.VPortPKeys(w.Port, w.vport()), attempts, func() { w.writeLID(settings, done) })
		})
	})
	for id, p := range r.ports() {
		var ready []ib.VPortIndex
		for _, v := range p.Virtualization.Guests() {
			if r.isVPortReady(settings, id, &v) {
				ready = append(ready, v.Index)
			}
		}
		f.SetReadyVPorts(id, ready)
	}
	return err
}

func (r *Round) isVPortReady(settings *plan.Settings, id fabric.PortID, v *fabric.VPort) bool {
	if guest := settings.Guests[id].Find(v.Index); guest == nil || guest.Refusal != "" {
		return false
	}
	if owner := r.fabric.Port(id).Virtualization.LIDOwner(v); owner != nil {
		lid := settings.LIDs[owner.Info.GUID].Base
		if lid == 0 && owner.Index == v.Index && !r.vportsFailed[id] {
			r.vportsFailed[id] = true
			r.faults.AddAt(r.fabric.NameOf(id), fault.VPortRefused, "%s is not served: no LID is left", r.fabric.EndpointName(fabric.Endpoint{Port: id, Index: v.Index}))
		}
		if lid == 0 || owner.Info.LID != lid || owner.Index != v.Index && !r.isVPortReady(settings, id, owner) {
			return false
		}
	}
	// One that is in service is not cut off for a Set that has failed.
	return v.IsActive() || v.PKeys != nil && slices.Equal(v.PKeys, settings.VPortPKeys(id, v)) && !r.unsureVPorts[fabric.Endpoint{Port: id, Index: v.Index}]
}

// recheckOwnTable reads vport 0's after a write to the physical one, as the two may be the same.
func (w vportWrite) recheckOwnTable(then func()) {
	if w.IsVirtual() || !w.rekeyed[w.Port] || w.vport().PKeys == nil {
		then()
		return
	}
	discover.ReadVPortPKeys(w.client, w.fabric.Route(w.Port), w.vport(), func(table []ib.PKey) {
		if table == nil {
			w.port().MarkVPortsIncomplete()
		} else {
			w.port().EditVPort(0, func(v *fabric.VPort) { v.PKeys = table })
		}
		then()
	})
}

// writePKeys writes the blocks that differ. After a failure the fabric has the keys that the vport holds either way.
func (w vportWrite) writePKeys(want []ib.PKey, attemptsLeft int, then func()) {
	held := w.vport().PKeys
	if want == nil || slices.Equal(held, want) || w.unsureVPorts[w.Endpoint] {
		then()
		return
	}
	var writes []write
	for first := 0; first < len(want); first += mad.PKeyBlockSize {
		if end := min(first+mad.PKeyBlockSize, len(want)); !slices.Equal(held[first:end], want[first:end]) {
			var block mad.VPortPKeyBlock
			copy(block.PKeyBlock[:], want[first:end])
			writes = append(writes, write{
				modifier: mad.VPortModifier(w.Index, first/mad.PKeyBlockSize), attr: func() mad.Attribute { return new(block) },
				isKept: func(reply mad.Attribute) bool {
					held, ok := reply.(*mad.VPortPKeyBlock)
					return ok && slices.Equal(held.PKeyBlock[:end-first], want[first:end])
				},
			})
		}
	}
	w.writeInTurn(w.fabric.Route(w.Port), writes, attemptsLeft, func(err error) {
		if err != nil {
			want, w.unsureVPorts[w.Endpoint] = surviving(held, want), true
		}
		if w.port().EditVPort(w.Index, func(v *fabric.VPort) { v.PKeys = want }); err == nil {
			then()
			return
		}
		w.getInfo(func(gone error) {
			w.fail("set the P_Key table of", cmp.Or(gone, err))
			then()
		})
	})
}

func (w vportWrite) writeLID(settings *plan.Settings, then func()) {
	v, guest := w.vport(), settings.Guests[w.Port].Find(w.Index)
	lid := settings.LIDs[v.Info.GUID].Base
	if guest == nil || guest.Refusal != "" || !v.Info.NeedsLID || lid == 0 || lid == v.Info.LID {
		then()
		return
	}
	w.setInfo(func(set *mad.VPortInfo) { set.LID = lid }, func(err error) {
		if w.vport().Info.LID != lid {
			w.fail("set the LID of", cmp.Or(err, errNotKept))
		}
		then()
	})
}

// setInfo writes VPortInfo with no change but edit's. A failed Set may have worked all the same, so then the vport is read again.
func (w vportWrite) setInfo(edit func(*mad.VPortInfo), done func(error)) {
	set := w.vport().Info
	if set.State = ib.StateNoChange; !w.IsVirtual() {
		set.LID = w.port().Info.LID
	}
	edit(&set)
	w.client.Set(w.fabric.Route(w.Port), mad.VPortModifier(w.Index, 0), &set, func(err error) {
		if err == nil {
			done(w.observe(set))
			return
		}
		w.getInfo(func(gone error) { done(cmp.Or(gone, err)) })
	})
}

func (w vportWrite) getInfo(done func(error)) {
	info := new(mad.VPortInfo)
	w.client.Get(w.fabric.Route(w.Port), mad.VPortModifier(w.Index, 0), info, func(err error) {
		if err == nil {
			err = w.observe(*info)
		}
		done(err)
	})
}

// observe takes a reply, unless it is not that of the function that was planned for.
func (w vportWrite) observe(info mad.VPortInfo) error {
	was := &w.vport().Info
	if info.ClientReregister = false; info.GUID != was.GUID || info.NeedsLID != was.NeedsLID || info.LIDIndex != was.LIDIndex || info.State < was.State || info.State > ib.StateActive {
		w.port().MarkVPortsIncomplete()
		return errOtherVPort
	}
	if info != *was {
		w.port().EditVPort(w.Index, func(v *fabric.VPort) { v.Info = info })
	}
	return nil
}

// Virtualize turns virtualization on or off, and says why not for each port that has not confirmed that.
func (r *Round) Virtualize(ctx context.Context, ports []fabric.PortID, on bool) (map[fabric.PortID]error, error) {
	failures := map[fabric.PortID]error{}
	for _, id := range ports {
		set := r.fabric.Port(id).Virtualization.Info
		set.Enabled, set.ClientReregister = on, false
		r.client.Set(r.fabric.Route(id), 0, &set, func(err error) {
			if err != nil || set.Enabled != on {
				failures[id] = fmt.Errorf("VirtualizationInfo: %w", cmp.Or(err, errNotKept))
			}
		})
	}
	return failures, r.client.Wait(ctx)
}
