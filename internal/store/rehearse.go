package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
)

// CopyInto copies all that a manager would read of the folders into an empty one, which only its owner
// may be able to read. It changes nothing in f, so a manager on the copy starts as one on f would, and harms nothing.
func (f Folders) CopyInto(scratch Dir) (Folders, error) {
	copies := Folders{State: Dir(scratch.path("state")), Mirror: Dir(scratch.path("mirror"))}
	if !f.IsMirrored() {
		return Folders{State: copies.State, Mirror: copies.State}, f.State.copyState(copies.State)
	}
	return copies, errors.Join(f.State.copyState(copies.State), f.Mirror.copyState(copies.Mirror))
}

func (d Dir) copyState(to Dir) error {
	entries, err := os.ReadDir(string(d))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, name := range slices.Concat(stateFiles(), []string{settledFile}) {
		if err == nil {
			err = copyFile(d.path(name), to.path(name))
		}
	}
	if err != nil {
		return fmt.Errorf("cannot read the state in %s: %w", d, err)
	}
	for _, entry := range entries {
		if name := entry.Name(); entry.IsDir() && strings.HasPrefix(name, portPrefix) {
			// Even an empty folder is the one that its port's manager takes.
			if err := errors.Join(os.MkdirAll(to.path(name), 0o700), Dir(d.path(name)).copyState(Dir(to.path(name)))); err != nil {
				return err
			}
		}
	}
	return nil
}
