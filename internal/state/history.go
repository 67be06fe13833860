package state

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"maps"
	"slices"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/policy/intent"
	"weft/internal/replica"
)

// maxCopy is what a folder would read back of the intent and its history together.
const maxCopy = 64 << 20

// CopyPatience is how long a change waits for a standby. One that has lacked a change for so long is not waited for again.
const CopyPatience = 2 * time.Second

// Folder is this manager's own place for the intent, and for its history.
type Folder interface {
	// LoadHistory is the zero history if there is none, or if it is among the faults.
	LoadHistory() (intent.History, fault.List)
	SaveHistory(intent.History) error
	SaveIntent(intent.State) error
	// SetIntentAside keeps a copy of the stored intent, which another manager's is about to replace.
	SetIntentAside() error
}

// sharedStore is an IntentStore that other managers write to as well.
type sharedStore interface {
	// IsShared is false while it has nothing, and the Folder's intent stands in.
	IsShared() bool
}

// versions is the worker's part in copying the intent.
type versions struct {
	writer intent.Writer
	// history is the stored one. It may be that of another state, after an edit of the file or a crash.
	history         intent.History
	loaded, unsaved bool
	faults          *fault.Log
	// offers are the peers' intents, and considered what the last run has seen of the peers.
	offers     map[ib.GUID]offer
	considered map[ib.GUID]peerMark
	wasMaster  bool
	// published is the version that the section on offer has.
	published uint64
}

type offer struct {
	intent.Versioned
	name  string
	ref   replica.Ref
	sound bool
}

// peerMark differs whenever a peer has something new.
type peerMark struct {
	ref            replica.Ref
	master, shared bool
}

func newWriter() intent.Writer {
	var random [8]byte
	// It never fails.
	_, _ = rand.Read(random[:])
	return intent.Writer(binary.BigEndian.Uint64(random[:]))
}

func (w *Worker) isShared() bool {
	shared, can := w.Intents.(sharedStore)
	return can && shared.IsShared()
}

// HasIntent reports whether the copy of a peer's intent is the one that it offers.
func HasIntent(s *replica.State) bool {
	return s.Contact == replica.Reached && s.Sections[replica.Intent] != nil && s.Sections[replica.Intent].Ref() == s.Summary.Sections[replica.Intent]
}

func marksOf(states []replica.State) map[ib.GUID]peerMark {
	marks := map[ib.GUID]peerMark{}
	for _, s := range states {
		if s.Contact == replica.Reached {
			mark := peerMark{master: s.Summary.Master, shared: s.Summary.Shared}
			if HasIntent(&s) {
				mark.ref = s.Summary.Sections[replica.Intent]
			}
			marks[s.GUID] = mark
		}
	}
	return marks
}

func (w *Worker) hasNews(states []replica.State) bool {
	return w.Folder != nil && (!maps.Equal(marksOf(states), w.versions.considered) || len(states) > 0 && w.IsMaster() != w.versions.wasMaster)
}

// readOffers parses those of the peers' intents that are new.
func (w *Worker) readOffers() {
	v := &w.versions
	if !v.loaded {
		var damage fault.List
		v.history, damage = w.Folder.LoadHistory()
		v.loaded = true
		v.faults.Add(damage)
	}
	states, _ := w.Exchange.States()
	earlier := v.offers
	v.offers, v.considered, v.wasMaster = map[ib.GUID]offer{}, marksOf(states), w.IsMaster()
	for _, s := range states {
		if !HasIntent(&s) {
			continue
		}
		o := earlier[s.GUID]
		if section := s.Sections[replica.Intent]; o.ref != section.Ref() {
			text, err := section.TextUpTo(maxCopy)
			if o = (offer{name: s.Name, ref: section.Ref()}); err == nil {
				o.Versioned, err = intent.ParseVersioned(text)
			}
			if o.sound = err == nil; !o.sound {
				v.faults.Add(fault.List{{Code: fault.StandbyBehind, Text: "cannot read the state of the manager on " + s.Name + ": " + err.Error()}})
			}
		}
		v.offers[s.GUID] = o
	}
}

// sound is a state with its history, or with none if the stored one is another's.
func (v *versions) sound(state intent.State) intent.Versioned {
	if v.history.Follow(state, v.history.Roster, v.writer).Version() != v.history.Version() {
		return intent.Versioned{State: state}
	}
	return intent.Versioned{State: state, History: v.history}
}

// hasVanished reports whether the state has been deleted under this manager. Taken for a change, that would empty the standbys' copies too.
func (w *Worker) hasVanished(stored intent.State, last *Kept) bool {
	if w.SharedKeys != nil || last.StateErr != nil || !stored.Equal(intent.State{}) || last.State.Equal(stored) {
		return false
	}
	w.Log.Info("the stored state has gone, and is written again")
	w.versions.unsaved = true
	return true
}

// givesWay reports whether a state that is not its history's may be replaced by a copy: that lacks no change of the history, or the file is gone.
func (v *versions) givesWay(state intent.State, theirs offer) bool {
	return theirs.sound && !theirs.History.IsZero() && (theirs.History.Covers(v.history) || state.Equal(intent.State{}))
}

// merge is a master's: it takes whatever the peers have seen and the state lacks.
func (w *Worker) merge(state intent.State) (own intent.Versioned) {
	v, self := &w.versions, w.Self()
	own = intent.Versioned{State: state, History: v.history}
	if !w.isShared() && !w.hasBegun() && slices.ContainsFunc(slices.Collect(maps.Values(v.offers)), func(o offer) bool { return v.givesWay(state, o) }) {
		own = v.sound(state)
	}
	for _, peer := range slices.Sorted(maps.Keys(v.offers)) {
		theirs, roster, before := v.offers[peer], own.History.Roster, own.State
		var conflicts []string
		isKnown := theirs.History.Version() != 0 && own.History.Covers(theirs.History) && w.hasBegun() && len(roster.Awaited)+len(roster.Unread) == 0
		if !theirs.sound || isKnown || v.considered[peer].shared && w.isShared() {
			continue
		}
		switch {
		case theirs.History.IsZero():
			if slices.Contains(roster.Unread, peer) && !theirs.State.Equal(intent.State{}) {
				own.State = own.Rebase(theirs.State)
			}
		case own.History.IsZero() && !w.isShared():
			if own = w.takeAnew(theirs.Versioned); slices.Contains(own.History.Unread, self) && !state.Equal(intent.State{}) {
				own.State = own.Rebase(state)
			} else {
				w.setAside(state, own.State)
			}
		case !own.History.Covers(theirs.History):
			own.History = own.History.Follow(own.State, roster, v.writer)
			own, conflicts = own.Merge(theirs.Versioned)
		default:
		}
		// No request in the log accounts for these.
		if !own.State.Equal(before) {
			w.Log.Info("took the changes of another manager", "from", theirs.name)
		}
		if roster = own.History.Roster; !own.History.IsZero() {
			// A peer whose file was edited shows its history only when it has seen that this one lacks some of it.
			if !theirs.History.IsZero() {
				roster.Awaited = intent.Without(roster.Awaited, peer)
			}
			roster.Awaited, roster.Unread = intent.Without(roster.Awaited, self), intent.Without(roster.Unread, peer, self)
			roster.AddConflicts(conflicts...)
			own.History = own.History.Follow(own.State, roster, v.writer)
		}
	}
	return own
}

// stamp is the history of a master's state, once the requests have edited it. It stays zero while there is nothing to keep, or to compare with.
func (w *Worker) stamp(state intent.State, history intent.History, batch []*Request) intent.History {
	v, roster := &w.versions, history.Roster
	if len(v.considered) > 0 {
		roster.Managers = intent.Union(roster.Managers, slices.Collect(maps.Keys(v.considered)), []ib.GUID{w.Self()})
	}
	if w.isShared() {
		roster.Awaited = nil
	}
	for _, r := range batch {
		if r.Roster != nil && r.Refusal == nil {
			r.Roster(&roster, history.IsZero())
		}
	}
	switch {
	// Until the term has begun, a peer may yet bring a better one.
	case !w.hasBegun() && !slices.ContainsFunc(batch, func(r *Request) bool { return r.Edit != nil }):
		return history
	case !history.IsZero():
		return history.Follow(state, roster, v.writer)
	case state.Equal(intent.State{}) && len(roster.Managers)+len(roster.Unread) == 0:
		return history
	default:
		return intent.Begin(state, newWriter(), roster)
	}
}

// adopt is a standby's: it takes the master's state, unless that lacks something of its own. The master then merges that first.
func (w *Worker) adopt(state intent.State) intent.Versioned {
	v := &w.versions
	own := v.sound(state)
	// The shared store has every change, so a wait that began in a term ends with it.
	if roster := own.History.Roster; w.isShared() && len(roster.Awaited) > 0 {
		roster.Awaited = nil
		own.History = own.History.Follow(state, roster, v.writer)
		w.saveHistory(own.History)
	}
	for peer, theirs := range v.offers {
		isUnread := own.History.IsZero() && slices.Contains(theirs.History.Unread, w.Self())
		if !theirs.sound || !v.considered[peer].master || w.isShared() || isUnread || own.History.Covers(theirs.History) || !theirs.History.Covers(own.History) {
			continue
		}
		if own.History.IsZero() && !v.givesWay(state, theirs) {
			own.History = v.history.Follow(state, v.history.Roster, v.writer)
			w.saveHistory(own.History)
			return own
		}
		if own.History.IsZero() {
			w.setAside(state, theirs.State)
			theirs.Versioned = w.takeAnew(theirs.Versioned)
		}
		if !state.Equal(theirs.State) && !w.saveCopy(theirs.State) {
			return own
		}
		w.saveHistory(theirs.History)
		return theirs.Versioned
	}
	return own
}

// takeAnew is a copy as a manager without a history takes it. If the copy waits for this manager's changes, they are gone.
func (w *Worker) takeAnew(theirs intent.Versioned) intent.Versioned {
	if roster := theirs.History.Roster; slices.Contains(roster.Awaited, w.Self()) {
		roster.Awaited = intent.Union(intent.Without(roster.Awaited, w.Self()), []ib.GUID{intent.Lost})
		theirs.History = theirs.History.Follow(theirs.State, roster, w.versions.writer)
	}
	return theirs
}

// saveCopy is tried again with the poll if it fails.
func (w *Worker) saveCopy(state intent.State) bool {
	err := w.Folder.SaveIntent(state)
	if err != nil {
		w.versions.faults.Add(fault.List{{Code: fault.StateFile, Text: "cannot store the copy of the master's state: " + err.Error()}})
		w.versions.considered = nil
	}
	return err == nil
}

func (w *Worker) setAside(state, next intent.State) {
	if state.Equal(intent.State{}) || state.Equal(next) {
		return
	}
	w.Log.Info("another manager's state takes the place of the stored one, which has no history, and is kept as intent.json.replaced")
	if err := w.Folder.SetIntentAside(); err != nil {
		w.versions.faults.Add(fault.List{{Code: fault.StateFile, Text: "cannot keep the state that is replaced: " + err.Error()}})
	}
}

// saveHistory only warns if it fails: a state without its history is then taken from a peer, or counts as changed.
func (w *Worker) saveHistory(history intent.History) {
	v := &w.versions
	if history.Version() == v.history.Version() && !v.unsaved {
		return
	}
	err := w.Folder.SaveHistory(history)
	if v.history, v.unsaved = history, err != nil; v.unsaved {
		v.faults.Add(fault.List{{Code: fault.StateFile, Text: "cannot store the history of the state: " + err.Error()}})
	}
}

// offerState packs the state only while there is a weft to take it.
func (w *Worker) offerState(own intent.Versioned) {
	v, version := &w.versions, own.History.Version()
	_, section := w.Exchange.Offered(replica.Intent)
	if len(v.considered) == 0 {
		section = nil
	} else if section == nil || v.published != version || version == 0 {
		// Nothing in a state can fail to be written.
		text, _ := own.Format()
		section, v.published = replica.NewText(text, section), version
	}
	w.Exchange.Publish(func(s *replica.Summary, sections map[replica.Kind]*replica.Section) {
		s.Version, s.Shared = version, w.isShared()
		if sections[replica.Intent] = section; section == nil {
			delete(sections, replica.Intent)
		}
	})
}

// awaitCopies waits until every live standby has what is on offer.
func (w *Worker) awaitCopies(ctx context.Context) {
	w.Exchange.Await(ctx, CopyPatience, func(s *replica.State) bool {
		return s.Contact != replica.Reached || s.Behind.IsZero() || time.Since(s.Behind) > CopyPatience
	})
}

// Covers reports whether the state has every change of a peer's intent, which may be nil.
func (k *Kept) Covers(section *replica.Section) bool {
	if section == nil {
		return false
	}
	text, err := section.TextUpTo(maxCopy)
	if err != nil {
		return false
	}
	theirs, err := intent.ParseVersioned(text)
	return err == nil && k.History.Covers(theirs.History)
}
