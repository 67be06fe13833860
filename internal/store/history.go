package store

import (
	"weft/internal/fault"
	"weft/internal/policy/intent"
)

// historyFile has the version of the intent, and the change that set each of its entries.
const historyFile = "intent.history"

// LoadHistory takes a file that cannot be read for none: the state is then taken from another manager, or counts as new.
func (d Dir) LoadHistory() (history intent.History, faults fault.List) {
	text, err := d.read(historyFile)
	if err == nil && text != "" {
		history, err = intent.ParseHistory([]byte(text))
	}
	if err != nil {
		faults.Add(fault.StateFile, "cannot read %s: %v; another manager's state will count as the newer, and %s", d.path(historyFile), err, d.keepCopy(historyFile))
	}
	return history, faults
}

// SaveHistory replaces the stored history.
func (d Dir) SaveHistory(history intent.History) error {
	return d.write(historyFile, history.Format(), private)
}
