package operate

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"weft/internal/api/ledger"
	"weft/internal/events"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/replica"
)

const (
	// maxOrigins is far above the sections of replica.MaxPeers.
	maxOrigins = 1024
	// noticePatience is longer than a master takes to notice a new manager.
	noticePatience = 30 * time.Second
)

// follower is a standby's part: it takes what has gone, and the events about that, from a master that keeps a history.
type follower struct {
	// isOn says that there is such a master.
	isOn atomic.Bool

	// mu guards the rest. master is zero unless isOn.
	mu     sync.Mutex
	master ib.GUID
	source events.Source
	taken  map[origin]replica.Ref
}

type origin struct {
	peer ib.GUID
	kind replica.Kind
}

// followMaster takes up any new copy, and reports whether this manager goes by one. It does no I/O.
func (b *Backend) followMaster() bool {
	f, log := &b.history.follower, &b.history.log
	f.mu.Lock()
	defer f.mu.Unlock()
	isMaster := b.Manager.State() == ib.SMMaster
	peers, _ := b.Manager.Peers()
	// Only a standby fetches these sections, but it may have been handed the subnet since.
	for i := range peers {
		b.takeCopy(&peers[i])
	}
	if at := slices.IndexFunc(peers, func(s replica.State) bool { return s.Summary.Master && s.Summary.KeepsHistory }); at >= 0 && !isMaster {
		f.turnTo(&peers[at])
	} else if f.master != 0 {
		last, _ := log.Last()
		log.SkipTo(last + events.Unseen)
		f.master = 0
	}
	f.isOn.Store(f.master != 0)
	return f.master != 0 || !isMaster && slices.ContainsFunc(peers, mayYetOfferHistory)
}

// mayYetOfferHistory is true of a peer that has not answered yet. A master refuses a manager that it has yet to notice.
func mayYetOfferHistory(s replica.State) bool {
	return s.Contact == replica.Unasked || s.Contact == replica.Refusing && s.Heard.IsZero() && time.Since(s.Since) < noticePatience
}

func (f *follower) turnTo(master *replica.State) {
	if f.master != master.GUID {
		f.master, f.source = master.GUID, events.Source{Name: master.Name}
	}
}

func (b *Backend) takeCopy(from *replica.State) {
	f := &b.history.follower
	for kind, limit := range map[replica.Kind]int{replica.Events: events.MaxCopy, replica.Links: ledger.MaxText} {
		section := from.Sections[kind]
		if section == nil || section.Ref() == f.taken[origin{from.GUID, kind}] {
			continue
		}
		if f.taken == nil || len(f.taken) > maxOrigins {
			f.taken = map[origin]replica.Ref{}
		}
		f.taken[origin{from.GUID, kind}] = section.Ref()
		f.turnTo(from)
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
