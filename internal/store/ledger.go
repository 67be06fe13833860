package store

import (
	"errors"
	"io"
	"io/fs"
	"os"
)

// LedgerFile is in a history's folder, and has the links that should be there.
func (d Dir) LedgerFile() string { return d.path(ledgerName) }

const ledgerName = "links"

// LoadLedger is nil if there is no such file. Of one that is too large, it is the start.
func (d Dir) LoadLedger(limit int64) ([]byte, error) {
	file, err := os.Open(d.LedgerFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, limit))
	if err != nil {
		return nil, err
	}
	return text, nil
}

// SaveLedger replaces it.
func (d Dir) SaveLedger(text []byte) error { return d.write(ledgerName, text, public) }
