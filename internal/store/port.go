package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"weft/internal/ib"
)

// settledFile is empty while a port's folder is being filled. After that, the folder is the port's however its manager is started.
const settledFile = ".all-ports"

// stateFiles are those that a port takes along from a common state folder.
func stateFiles() []string {
	names := slices.Concat(mirroredFiles, unmirroredFiles, []string{aliasFile, guestFile, importedFile})
	for _, name := range mirroredFiles {
		names = append(names, baseFolder+"/"+name)
	}
	return names
}

func (f Folders) ofPort(port ib.GUID) Folders {
	return Folders{State: f.State.ofPort(port), Mirror: f.Mirror.ofPort(port)}
}

// IsSettled reports whether Settle has given a port folders of its own.
func (f Folders) IsSettled(port ib.GUID) bool { return f.State.ofPort(port).hasFilled(settledFile) }

// Settle gives a port folders of its own inside f. If it has no state there yet, it gets a copy of each common folder that
// knows the port, and so is its subnet's. The common ones stay as they are, so it does not matter which port comes first.
func (f Folders) Settle(port ib.GUID) (own Folders, copied []Dir, err error) {
	own = f.ofPort(port)
	if f.IsSettled(port) {
		return own, nil, nil
	}
	wasCutShort := own.State.hasAny([]string{settledFile})
	kept := slices.Concat(mirroredFiles, unmirroredFiles)
	if wasCutShort || !own.State.hasAny(kept) && !own.Mirror.hasAny(kept) {
		if copied, err = f.copyTo(own, port); err != nil {
			return own, nil, fmt.Errorf("cannot copy the port's state to %s: %w", own.State, err)
		}
	}
	// A folder that cannot be written raises its own alarm, but a copy must not be made again over newer state.
	if err := own.State.write(settledFile, []byte("This folder has the state of its port.\n"), public); err != nil && copied != nil {
		return own, nil, err
	}
	return own, copied, nil
}

func (f Folders) copyTo(own Folders, port ib.GUID) (copied []Dir, err error) {
	type job struct {
		from, to Dir
		names    []string
	}
	jobs := []job{{f.State, own.State, stateFiles()}}
	switch {
	case !f.IsMirrored():
	case f.State.hasFilled(importedFile):
		jobs = append(jobs, job{f.Mirror, own.Mirror, mirroredFiles})
	default:
		jobs = append(jobs, job{f.Mirror, own.Mirror, slices.Concat(mirroredFiles, unmirroredFiles)})
	}
	for _, j := range jobs {
		known, err := j.from.knows(port)
		if err != nil {
			return nil, err
		}
		if !known {
			continue
		}
		if err := own.State.write(settledFile, nil, public); err != nil {
			return nil, err
		}
		for _, name := range j.names {
			if err := copyFile(j.from.path(name), j.to.path(name)); err != nil {
				return nil, err
			}
		}
		if err := j.to.sync(); err != nil {
			return nil, err
		}
		copied = append(copied, j.from)
	}
	return copied, nil
}

// knows reports whether a line of d's LIDs or keys starts with a port's GUID.
func (d Dir) knows(port ib.GUID) (bool, error) {
	for _, name := range []string{lidFile, keyFile} {
		text, err := d.read(name)
		if err != nil {
			return false, err
		}
		for line := range strings.Lines(text) {
			if words := strings.Fields(line); len(words) > 0 {
				if guid, err := ib.ParseGUID(words[0]); err == nil && guid == port {
					return true, nil
				}
			}
		}
	}
	return false, nil
}

func (d Dir) hasFilled(name string) bool {
	info, err := os.Stat(d.path(name))
	return err == nil && info.Size() > 0
}

// copyFile keeps the time of the last change, by which an import tells the newer of two files.
func copyFile(from, to string) error {
	info, err := os.Stat(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	folder, name := filepath.Split(to)
	if err := Dir(folder).write(name, content, info.Mode().Perm()); err != nil {
		return err
	}
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}
