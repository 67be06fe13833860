package replica

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/smp"
	"weft/internal/smp/mkey"
	"weft/internal/transport"
)

const (
	// probeInterval is how often a weft is asked unprompted. Another manager is asked once.
	probeInterval = time.Second
	// firstRetry follows a round that failed, and doubles up to probeInterval.
	firstRetry = 5 * time.Millisecond
	// roundGap bounds the rounds that requests in a peer's name can cause. It doubles with each that fails, up to longestGap.
	roundGap, longestGap = 200 * time.Microsecond, 100 * time.Millisecond
)

// link is the exchange with one peer, and a goroutine's.
type link struct {
	x              *Exchange
	woken, dropped chan struct{}

	// The Exchange's mu guards these. poked says that the peer has poked since the last probe began.
	peer      Peer
	state     State
	checksum  pass
	poked     bool
	requester *transport.Requester

	client *smp.Client
	route  mad.Route
	key    ib.MKey
	// root is the summary that state has, and told the own one that the peer has been poked about.
	root, told ID
	// fetched is the own summary as it was after the last round that left nothing to fetch.
	fetched ID
	// failures counts the rounds in a row that failed, and silences the probes.
	failures, silences int
	// loose has the blobs of sections that are not whole yet.
	loose    map[ID][]byte
	unpacker unpacker
}

func newLink(x *Exchange, p Peer) *link {
	return &link{x: x, woken: make(chan struct{}, 1), dropped: make(chan struct{}), peer: p, state: State{GUID: p.GUID, Since: time.Now()}, loose: map[ID][]byte{}}
}

func (l *link) wake() { signal(l.woken) }

func (l *link) run(ctx context.Context) {
	defer func() {
		l.x.mu.Lock()
		defer l.x.mu.Unlock()
		l.x.idle = append(l.x.idle, l.requester)
		if ctx.Err() == nil {
			l.x.startIdle()
		}
	}()
	l.client = smp.NewClient(l.requester)
	l.client.UseKeys(mkey.NewRing(func() mkey.Options { return mkey.Options{Settings: mkey.Settings{Key: l.key}} }, nil, nil), func(mkey.Settings) {})
	for {
		var again <-chan time.Time
		switch err := l.round(ctx); {
		case errors.Is(err, errForeign):
			l.failures = 0
		case err == nil:
			l.failures, again = 0, time.After(probeInterval)
		default:
			l.failures++
			again = time.After(min(firstRetry<<min(l.failures-1, 10), probeInterval))
		}
		// Two managers that cannot get on would otherwise wake each other without a pause.
		time.Sleep(min(roundGap<<min(l.failures, 10), longestGap))
		select {
		case <-l.woken:
		case <-again:
		case <-l.dropped:
			return
		case <-ctx.Done():
			return
		}
	}
}

var errForeign = errors.New("it takes no copy")

// update changes the state, and tells those who wait.
func (l *link) update(contact Contact, edit func(*State)) {
	l.x.mu.Lock()
	defer l.x.mu.Unlock()
	if edit(&l.state); l.state.Contact != contact {
		l.state.Contact, l.state.Since = contact, time.Now()
	}
	l.x.notify()
}

// isAsBefore notes a summary that has not changed, and reports whether there is nothing to fetch, and nothing to tell those who wait.
func (l *link) isAsBefore() bool {
	l.x.mu.Lock()
	defer l.x.mu.Unlock()
	s := &l.state
	s.Heard = time.Now()
	return s.Contact == Reached && !s.Outdated && s.Behind.IsZero() && l.fetched == l.x.offered.root.id
}

// round asks for the peer's summary, and fetches what is new in it.
func (l *link) round(ctx context.Context) error {
	defer l.requester.ForgetSlowAgents()
	root, err := l.probe(ctx)
	if err != nil {
		return err
	}
	state, _ := l.x.State(l.state.GUID)
	summary := state.Summary
	if root.ID != l.root {
		var text []byte
		if text, err = l.fetchOne(ctx, root); err == nil {
			summary = Summary{}
			err = json.Unmarshal(text, &summary)
		}
	}
	if err != nil {
		// A summary is soon replaced, and a peer that has restarted takes a moment to ask for this manager's pass.
		if l.failures >= 3 {
			state.Contact = Refusing
		}
		l.update(state.Contact, func(s *State) { s.Outdated = true })
		return err
	}
	if root.ID == l.root && l.isAsBefore() {
		return nil
	}
	l.root = root.ID
	l.update(Reached, func(s *State) {
		if s.Summary, s.Heard, s.Outdated = summary, time.Now(), l.poked; summary.Master {
			s.Led = summary
		}
	})
	return l.fetchSections(ctx, &summary, state.Sections)
}

func (l *link) probe(ctx context.Context) (root Ref, err error) {
	l.x.mu.Lock()
	peer, contact, own := l.peer, l.state.Contact, l.x.offered.root.id
	l.poked = false
	l.x.mu.Unlock()
	if keys := slices.Compact(slices.Concat([]ib.MKey{peer.MKey}, l.x.MKeys(peer.GUID))); l.silences > 0 || contact == Unasked || !slices.Contains(keys, l.key) {
		l.key = keys[l.silences%len(keys)]
	}
	if peer.Route != l.route || l.silences > 0 || contact == Unasked {
		l.route = peer.Route
		l.client.UseMap(peer.Map)
	}
	modifier, data := uint32(probeModifier), l.request()
	if own != l.told && contact != Unasked && contact != Foreign {
		modifier = pokeModifier
	}
	var failure error
	l.client.Ask(l.route, modifier, data, func(err error) { failure = err })
	if err := l.client.Wait(ctx); err != nil {
		return root, err
	}
	var info mad.SMInfo
	_ = mad.Decode(&info, data[:])
	isWeft := string(data[markAt:checksumAt]) == mark
	// A peer fetches only for as long as it shows the key.
	endPass := func(*State) { l.checksum = pass{} }
	switch {
	case failure != nil || info.GUID != peer.GUID || isWeft && l.x.Knows != nil && !l.x.Knows(info.Key):
		// One request in a thousand is lost four times over on a poor fabric.
		if l.silences++; l.silences > 1 || smp.Refused(failure) {
			l.update(Silent, endPass)
		}
		return root, errors.New("it does not answer")
	case !isWeft:
		l.silences, l.root = 0, ID{}
		l.update(Foreign, func(s *State) { s.Summary = Summary{}; endPass(s) })
		return root, errForeign
	}
	if l.silences = 0; modifier == pokeModifier {
		l.told = own
	} else if own != l.told {
		l.wake()
	}
	l.x.mu.Lock()
	defer l.x.mu.Unlock()
	l.checksum = pass(data[checksumAt:])
	return parseRef(data[rootAt:]), nil
}

func (l *link) request() *mad.SMData {
	data := new(mad.SMData)
	binary.BigEndian.PutUint64(data[:], uint64(l.x.Self()))
	return data
}

// fetchSections gives way to a newer summary between batches of parts. What it has fetched by then is kept for the next round.
func (l *link) fetchSections(ctx context.Context, summary *Summary, held map[Kind]*Section) error {
	l.x.mu.Lock()
	own, began := l.x.summary, l.x.offered.root.id
	l.x.mu.Unlock()
	l.fetched = ID{}
	isStandby := summary.Master && !own.Master
	for _, kind := range kinds {
		ref, offered := summary.Sections[kind]
		if !offered || ref == held[kind].Ref() || kind != Intent && !isStandby {
			continue
		}
		section, err := l.fetchSection(ctx, ref)
		if section == nil {
			return err
		}
		held = maps.Clone(held)
		if held == nil {
			held = map[Kind]*Section{}
		}
		held[kind] = section
		l.update(Reached, func(s *State) { s.Sections = held })
	}
	clear(l.loose)
	if isStandby {
		l.x.Publish(func(s *Summary, _ map[Kind]*Section) { s.Has = refsOf(held) })
	}
	l.fetched = began
	return nil
}
