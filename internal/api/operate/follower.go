package operate

import (
	"slices"
	"sync"
	"sync/atomic"

	"weft/internal/api/ledger"
	"weft/internal/events"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/replica"
)

// follower is a standby's part: it takes what has gone, and the events about that, from a master that keeps a history.
type follower struct {
	// isOn says that there is such a master.
	isOn atomic.Bool

	// mu guards the rest.
	mu     sync.Mutex
	master ib.GUID
	source events.Source
	taken  map[replica.Kind]replica.Ref
}

// followMaster takes up any new copy, and reports whether this manager goes by one. It does no I/O.
func (b *Backend) followMaster() bool {
	f, log := &b.history.follower, &b.history.log
	isMaster := b.Manager.State() == ib.SMMaster
	if isMaster && !f.isOn.Load() {
		return false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	peers, _ := b.Manager.Peers()
	// The copy of a master that has just handed over is still the latest.
	if at := slices.IndexFunc(peers, func(s replica.State) bool { return s.GUID == f.master }); at >= 0 {
		b.takeCopy(&peers[at])
	}
	at := slices.IndexFunc(peers, func(s replica.State) bool { return s.Summary.Master && s.Summary.KeepsHistory })
	switch {
	case isMaster || at < 0:
		if f.master != 0 {
			last, _ := log.Last()
			log.SkipTo(last + events.Unseen)
		}
		f.master = 0
	case peers[at].GUID != f.master:
		f.master, f.source, f.taken = peers[at].GUID, events.Source{Name: peers[at].Name}, map[replica.Kind]replica.Ref{}
		b.takeCopy(&peers[at])
	}
	f.isOn.Store(f.master != 0)
	// A peer that has not answered yet may be such a master.
	return f.master != 0 || !isMaster && slices.ContainsFunc(peers, func(s replica.State) bool { return s.Contact == replica.Unasked })
}

func (b *Backend) takeCopy(from *replica.State) {
	f := &b.history.follower
	for kind, limit := range map[replica.Kind]int{replica.Events: events.MaxCopy, replica.Links: ledger.MaxText} {
		// A section may be left from that manager's earlier term.
		section := from.Sections[kind]
		if _, hadOne := f.taken[kind]; section.Ref() == f.taken[kind] || !hadOne && !from.Has(kind) {
			continue
		}
		f.taken[kind] = section.Ref()
		text, err := section.TextUpTo(limit)
		if err == nil && kind == replica.Events {
			b.history.log.Take(&f.source, text)
		} else if err == nil {
			err = b.history.ledger.Restore(text)
		}
		if err != nil {
			b.Manager.Log.Warn("cannot read the copy of the "+string(kind)+" from the manager on "+from.Name+": "+err.Error(), fault.HistoryFile.Attr())
		}
	}
}
