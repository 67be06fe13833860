package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"weft/internal/fault"
)

// importedFile is locked during an import, and is empty until one has finished.
const importedFile = "imported"

// unmirroredFiles are weft's alone, so after the import they are not read from OpenSM's folder again.
var unmirroredFiles = []string{intentFile, historyFile, replacedIntentFile, recentKeyFile, partitionsFile}

// Import copies the state from OpenSM's folder, unless that has been done. It changes nothing there,
// and one that was cut short is taken up at the next start. The caller has claimed the folders.
func (f Folders) Import() (faults fault.List, err error) {
	if err := f.importOnce(true); err != nil && f.Mirror.hasAny(unmirroredFiles) {
		// Without those, a manager would take away partitions that the API gave.
		return nil, fmt.Errorf("cannot import the state from %s: %w; to keep it there, set OSM_CACHE_DIR=%[1]s", f.Mirror, err)
	}
	for _, name := range unmirroredFiles {
		if isNewer(f.Mirror.path(name), f.State.path(importedFile)) {
			faults.Add(fault.StateFile, "%s has changed since the state was imported, and is not read; delete it, or stop weft and move it to %s", f.Mirror.path(name), f.State)
		}
	}
	// The managers of other ports may not start before OpenSM's folder is deleted. They finish
	// their own imports, and report what fails, as until then an older weft may be writing there.
	entries, _ := os.ReadDir(string(f.Mirror))
	for _, entry := range entries {
		if name := entry.Name(); entry.IsDir() && strings.HasPrefix(name, portPrefix) {
			_ = Folders{State: Dir(f.State.path(name)), Mirror: Dir(f.Mirror.path(name))}.importOnce(false)
		}
	}
	return faults, nil
}

func (f Folders) importOnce(finish bool) error {
	if err := os.MkdirAll(string(f.State), 0o755); err != nil {
		return err
	}
	mark, err := os.OpenFile(f.State.path(importedFile), os.O_RDWR|os.O_CREATE, private)
	if err != nil {
		return err
	}
	defer mark.Close()
	if err := syscall.Flock(int(mark.Fd()), syscall.LOCK_EX); err != nil {
		return fmt.Errorf("%s: %w", mark.Name(), err)
	}
	if info, err := mark.Stat(); err != nil || info.Size() > 0 {
		return err
	}
	for _, name := range unmirroredFiles {
		if err := f.importFile(name); err != nil {
			return err
		}
	}
	for _, name := range mirroredFiles {
		// Each load reads these from both folders, and says what is wrong with them.
		if _, err := f.Mirror.read(name); err == nil {
			_ = f.importFile(name)
		}
	}
	if err := f.State.sync(); err != nil || !finish {
		return err
	}
	if _, err := fmt.Fprintf(mark, "The state in %s has been imported.\n", f.Mirror); err != nil {
		return err
	}
	return mark.Sync()
}

// importFile keeps a file's bytes, damaged or not, and its mode, but that others may not read keys.
func (f Folders) importFile(name string) error {
	from, to := f.Mirror.path(name), f.State.path(name)
	info, err := os.Stat(from)
	if errors.Is(err, fs.ErrNotExist) || err == nil && isNewer(to, from) {
		return nil
	}
	if err != nil {
		return err
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	mode := info.Mode().Perm()
	if modeOf(name) == private {
		mode &= private
	}
	return f.State.write(name, content, mode)
}

func (d Dir) hasAny(names []string) bool {
	for _, name := range names {
		if _, err := os.Stat(d.path(name)); !errors.Is(err, fs.ErrNotExist) {
			return true
		}
	}
	return false
}

// isNewer is false unless both files are there.
func isNewer(path, than string) bool {
	a, aErr := os.Stat(path)
	b, bErr := os.Stat(than)
	return aErr == nil && bErr == nil && a.ModTime().After(b.ModTime())
}
