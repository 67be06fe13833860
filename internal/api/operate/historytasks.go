package operate

import (
	"context"
	"slices"
	"sync"
	"time"

	"weft/internal/api"
	"weft/internal/fault"
	"weft/internal/replica"
)

const (
	// eventsRest lets a storm of events share writes and copies. The ledger is written each ledgerInterval,
	// as the next start finds again what a crash has kept it from storing.
	eventsRest, ledgerInterval = 100 * time.Millisecond, 5 * time.Second
	expiryInterval             = time.Hour
)

// historyTasks is what the manager runs and copies of the history: its sm.History.
type historyTasks struct{ *Backend }

// Run has a goroutine for the disk alone, so that one which hangs holds up no alarm and no copy.
func (t historyTasks) Run(ctx context.Context) {
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() { t.write(ctx) })
	log := fault.NewLog(t.Manager.Log)
	defer log.Flush()
	var stood []fault.Standing
	tick, expiry := time.Tick(ledgerInterval), time.Tick(expiryInterval)
	for {
		peers, changed := t.Manager.Peers()
		superseded := t.Manager.Status().Superseded()
		t.followMaster()
		t.countErrors()
		stood = t.announceAlarms(log, stood)
		_, more := t.history.log.Last()
		t.shareIDs(peers)
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-superseded:
		case <-more:
		case <-tick:
		case <-expiry:
			t.history.ledger.Expire(time.Now().Add(-t.Manager.Settings().History.Age()))
		}
		pause(ctx, eventsRest)
	}
}

func pause(ctx context.Context, span time.Duration) {
	select {
	case <-time.After(span):
	case <-ctx.Done():
	}
}

func (t historyTasks) write(ctx context.Context) {
	t.history.ledger.Expire(time.Now().Add(-t.Manager.Settings().History.Age()))
	for tick, withLedger := time.Tick(ledgerInterval), false; t.History != ""; pause(ctx, eventsRest) {
		_, more := t.history.log.Last()
		// A failure is an alarm.
		_ = t.history.archive.store(t.Manager.Settings().History, withLedger)
		select {
		case <-ctx.Done():
			return
		case <-more:
			withLedger = false
		case <-tick:
			withLedger = true
		}
	}
}

// Close stores the rest.
func (t historyTasks) Close() {
	if err := t.history.archive.store(t.Manager.Settings().History, true); err != nil {
		t.Manager.Log.Warn("the end of the history is lost: "+err.Error(), fault.HistoryFile.Attr())
	}
	t.history.archive.close()
}

// announceAlarms logs the new ones. A loss has had its event, and so only the archive's alarms get theirs here.
func (t historyTasks) announceAlarms(log *fault.Log, stood []fault.Standing) []fault.Standing {
	standing := t.history.archive.standing()
	var faults fault.List
	for _, alarm := range slices.Concat(t.lossAlarms(), standing) {
		faults = append(faults, alarm.Fault)
	}
	log.Update(faults)
	alarmEvents(stood, standing, func(e api.Event) { t.history.log.Post(e) })
	return standing
}

// shareIDs has a master go on above its standbys' own events, so that its next ones have the same IDs everywhere.
func (t historyTasks) shareIDs(peers []replica.State) {
	f, ahead := &t.history.follower, uint64(0)
	if f.isOn.Load() {
		f.mu.Lock()
		ahead = t.history.log.Ahead(&f.source)
		f.mu.Unlock()
	} else {
		for i := range peers {
			t.history.log.SkipTo(peers[i].Summary.LastEvent)
		}
	}
	t.Manager.OfferHistory(ahead, t.Version(replica.Events)+t.Version(replica.Links))
}

// Version differs when Copy does.
func (t historyTasks) Version(kind replica.Kind) uint64 {
	if kind == replica.Events {
		last, _ := t.history.log.Last()
		return last
	}
	return t.history.ledger.Version()
}

// Copy is the text of a section.
func (t historyTasks) Copy(kind replica.Kind) []byte {
	if kind == replica.Events {
		return t.history.log.Copy()
	}
	return t.history.ledger.Text()
}
