package sm

import (
	"context"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/smp/mkey"
	"weft/internal/state"
)

// adoptKeys takes up the entries that have changed in the shared store, and reports whether any was new.
func (l *loop) adoptKeys() (changed bool) {
	k, latest := &l.m.keys, l.m.state.Kept()
	if latest.KeyEdition == k.sharedEdition {
		return false
	}
	for guid, held := range latest.Keys {
		if k.shared[guid] != held {
			changed = k.ring.Adopt(guid, held) || changed
		}
	}
	k.shared, k.sharedEdition = latest.Keys, latest.KeyEdition
	l.notePeerKeys()
	return changed
}

// shareKeys stores the keys of the ports in a scope for the other managers, and reports
// whether they are stored. Only these ports are written, as the rest may have another master.
func (l *loop) shareKeys(ctx context.Context, scope fabric.Scope, faults *fault.List) bool {
	if l.m.SharedKeys == nil {
		return true
	}
	latest, e := l.m.state.Kept(), &state.Request{Keys: mkey.Keys{}}
	for _, p := range l.fabric.PortsIn(scope) {
		if held := l.m.keys.ring.Held(p.GUID); p.IsEnd && l.m.keys.ring.Seen(p.GUID) && held != latest.Keys[p.GUID] {
			e.Keys[p.GUID] = held
		}
	}
	// A store that is known to be down is not waited for. A sweep follows its return.
	err := l.sharingFault()
	if err == nil && len(e.Keys) > 0 {
		if err = l.m.state.Send(ctx, e, state.Patience); err == nil {
			err = e.Result.KeysErr
			l.adoptKeys()
		}
	}
	if l.m.keys.unshared = err != nil && l.m.keys.ring.InUse(); l.m.keys.unshared {
		faults.Add(fault.StoreDown, "cannot share the M_Keys, so no port is given a new one: %v", err)
	}
	return err == nil
}

// sharingFault is nil if the shared keys have been read in this term, and their last use went well.
func (l *loop) sharingFault() error {
	latest := l.m.state.Kept()
	if latest.KeysErr == nil && latest.StateErr == nil && latest.Term != l.m.state.Term.Load() {
		return state.ErrSlow
	}
	return latest.KeysErr
}

// isShared reports whether the other managers can know a key: it is in their store, or was before a port got it.
func (l *loop) isShared(f *fabric.Fabric, key ib.MKey) bool {
	if l.m.SharedKeys == nil {
		return true
	}
	for _, held := range l.m.keys.shared {
		if held.Key == key || held.Next == key {
			return true
		}
	}
	return f.AnyEnd(func(p *fabric.Port) bool { return p.Info.MKey == key })
}

// isSharedFor is isShared for a key that one port alone is to hold.
func (l *loop) isSharedFor(p *fabric.Port, key ib.MKey) bool {
	held := l.m.keys.shared[p.GUID]
	return l.m.SharedKeys == nil || held.Key == key || held.Next == key || p.Info.MKey == key
}
