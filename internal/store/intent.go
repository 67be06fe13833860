package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"weft/internal/policy/intent"
	"weft/internal/textfile"
)

const (
	intentFile         = "intent.json"
	replacedIntentFile = intentFile + ".replaced"
)

// LoadIntent reads the API's partitions and the drains. Without a file there are none.
func (d Dir) LoadIntent(context.Context) (intent.State, error) {
	text, err := textfile.Read(d.path(intentFile), maxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		return intent.State{}, nil
	}
	if err != nil {
		return intent.State{}, err
	}
	state, err := intent.Parse([]byte(text))
	if err != nil {
		return intent.State{}, fmt.Errorf("%s: %w", d.path(intentFile), err)
	}
	return state, nil
}

// UpdateIntent stores what edit makes of the stored state. A file that cannot be read is left as it is.
func (d Dir) UpdateIntent(ctx context.Context, edit func(intent.State) intent.State) (intent.State, error) {
	old, err := d.LoadIntent(ctx)
	if err != nil {
		return old, err
	}
	next := edit(old)
	if next.Equal(old) {
		return old, nil
	}
	if err := d.SaveIntent(next); err != nil {
		return old, err
	}
	return next, nil
}

// SaveIntent replaces the stored state. It is on the disk when this returns.
func (d Dir) SaveIntent(state intent.State) error {
	text, err := state.Format()
	if err != nil {
		return err
	}
	if err := d.write(intentFile, text, private); err != nil {
		return err
	}
	return d.sync()
}

// SetIntentAside keeps a copy of the file, which another store's state is about to replace.
func (d Dir) SetIntentAside() error {
	text, err := d.read(intentFile)
	if err != nil || text == "" {
		return err
	}
	return d.write(replacedIntentFile, []byte(text), private)
}
