package sm

import (
	"maps"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/plan"
)

// lidMap is guid2lid as the loop has it.
type lidMap struct {
	// store may be nil.
	store    Store
	guid2lid plan.LIDMap
	// saved is false while the store is behind.
	saved bool
	// unread is why the stored map could not be loaded, or nil.
	unread error
	// reassign is true until LIDs have been given out anew, if that was asked for.
	reassign bool
	// guests says which entries are guests'. guestsChanged is true while the store is behind on that.
	guests        *plan.GuestHistory
	guestsChanged bool
}

func (l *loop) planLIDs(guests plan.Guests, faults *fault.List) {
	m := &l.lids
	before := m.guests.HandOn(l.fabric.Fabric, guests, m.guid2lid)
	next := l.adaptive.lids(l.fabric.Fabric, l.wanted.policy, guests, before, m.reassign, faults)
	m.guests.Trim(l.fabric.Fabric, guests, before, next)
	m.saved = m.saved && maps.Equal(m.guid2lid, next)
	m.guid2lid, m.reassign = next, false
}

// saveLIDs comes before any port is given one, so that a crash cannot forget one that is in use.
func (l *loop) saveLIDs(faults *fault.List) {
	if err := l.lids.save(); err != nil {
		faults.Add(fault.StateFile, "cannot store the LIDs, so a port that is off at the next start may get another: %v", err)
	}
}

func (l *loop) loadGuests() {
	byPort, damage := l.m.Store.LoadGuests()
	l.faults.Add(damage)
	l.lids.guests = plan.NewGuestHistory(byPort)
}

// saveGuests is called each second, and at the end. No guest waits for it, as one that a crash forgets only keeps its LID.
func (l *loop) saveGuests() {
	m := &l.lids
	if m.store == nil || !m.guestsChanged || m.unread != nil {
		return
	}
	if err := m.store.SaveGuests(m.guests.ByPort()); err != nil {
		l.faults.Add(fault.List{{Code: fault.StateFile, Text: "cannot store which LIDs are guests': " + err.Error()}})
		return
	}
	m.guestsChanged = false
}

// load leaves the map as it is if the store cannot be read.
func (m *lidMap) load(log *fault.Log) error {
	guid2lid, damage, err := m.store.LoadLIDs()
	log.Add(damage)
	if m.unread = err; err == nil {
		m.guid2lid = guid2lid
	}
	return err
}

func (m *lidMap) save() (err error) {
	if m.unread != nil {
		// What could not be read is not replaced, so that it can still be fixed.
		return m.unread
	}
	if !m.saved && m.store != nil {
		err = m.store.SaveLIDs(m.guid2lid)
	}
	m.saved = err == nil
	return err
}

// inherit takes up the LIDs that another manager has given out: from its file if that is to be honoured, and otherwise from the ports.
func (m *lidMap) inherit(f *fabric.Fabric, fromFile bool, log *fault.Log) {
	if m.saved = false; fromFile && m.store != nil && m.load(log) == nil {
		return
	}
	next, held := plan.LIDMap{}, map[ib.LID]bool{}
	for _, p := range f.AllPorts() {
		if p.IsEnd && p.Info.LID.IsUnicast() && !held[p.Info.LID] {
			next[p.GUID], held[p.Info.LID] = ib.LIDRange{Base: p.Info.LID, LMC: p.Info.LMC}, true
		}
	}
	for guid, r := range m.guid2lid {
		if !held[r.Base] && next[guid].Base == 0 {
			next[guid] = r
		}
	}
	m.guid2lid = next
}
