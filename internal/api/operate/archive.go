package operate

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"weft/internal/api/ledger"
	"weft/internal/config"
	"weft/internal/events"
	"weft/internal/fault"
	"weft/internal/store"
)

// damageShown is how long a file that was found damaged is an alarm, as nothing can be done to end it.
const damageShown = time.Hour

// archive stores the events and the ledger. Without a folder it does nothing. The loop never uses it.
type archive struct {
	ledger *ledger.Ledger
	// alarms is nil while there are none.
	alarms atomic.Pointer[[]fault.Standing]

	// mu guards the rest, and is held during I/O.
	mu     sync.Mutex
	folder events.Folder
	// saved is the version of the ledger on disk. isFrozen says that the file is not to be overwritten, and isClosed that the manager has ended.
	saved              uint64
	isFrozen, isClosed bool
	// ledgerErr is from the last try to save it.
	ledgerErr        error
	damaged, failing fault.Standing
}

// open keeps a ledger that has begun to follow the fabric, which it has if the folder could not be opened at the start.
func (a *archive) open() error {
	if err := a.folder.Open(); err != nil {
		return err
	}
	dir, into := store.Dir(a.folder.Dir), a.ledger
	if into.Version() > 0 {
		into = new(ledger.Ledger)
	}
	text, err := dir.LoadLedger(ledger.MaxText)
	if a.isFrozen = err != nil; text != nil {
		if err = into.Restore(text); err != nil {
			a.isFrozen, err = errors.Is(err, ledger.ErrNewer), fmt.Errorf("%s: %w", dir.LedgerFile(), err)
		} else if into == a.ledger {
			a.saved = into.Version()
		}
	}
	if a.isFrozen {
		a.ledgerErr, err = err, nil
	}
	if err = cmp.Or(err, a.folder.Damage); err != nil {
		a.damaged = fault.Standing{Fault: fault.Fault{Code: fault.HistoryFile, Text: "a part of the history is lost, and the rest is kept: " + err.Error()}, Since: time.Now()}
	}
	return nil
}

// store writes the new events, and perhaps the ledger.
func (a *archive) store(limits config.History, withLedger bool) (err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.folder.Dir == "" || a.isClosed {
		return nil
	}
	if !a.folder.IsOpen() {
		err = a.open()
	}
	if err == nil {
		err = a.folder.Flush(events.Limits{Bytes: int64(limits.MiB) << 20, Age: limits.Age()})
		if version := a.ledger.Version(); withLedger && version != a.saved && !a.isFrozen {
			if a.ledgerErr = store.Dir(a.folder.Dir).SaveLedger(a.ledger.Text()); a.ledgerErr == nil {
				a.saved = version
			}
		}
	}
	err = cmp.Or(err, a.ledgerErr)
	a.raise(err)
	return err
}

func (a *archive) raise(err error) {
	var alarms []fault.Standing
	if a.damaged.Code != "" && time.Since(a.damaged.Since) < damageShown {
		alarms = append(alarms, a.damaged)
	}
	if err == nil {
		a.failing = fault.Standing{}
	} else {
		// Each try may name another file, and the alarm has to read the same.
		if a.failing.Code == "" {
			a.failing = fault.Standing{Fault: fault.Fault{Code: fault.HistoryFile, Text: "the history cannot be stored, so a restart would lose its end: " + err.Error()}, Since: time.Now()}
		}
		alarms = append(alarms, a.failing)
	}
	a.alarms.Store(&alarms)
}

func (a *archive) standing() []fault.Standing {
	if alarms := a.alarms.Load(); alarms != nil {
		return *alarms
	}
	return nil
}

func (a *archive) close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.isClosed = true; a.folder.IsOpen() {
		a.folder.Close()
	}
}
