package store

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"weft/internal/fault"
	"weft/internal/textfile"
)

// SADumpName is the file that the SA's registrations are written to.
const SADumpName = "opensm-sa.dump"

// maxSADumpSize has room for every port of a full subnet in fifty groups.
const maxSADumpSize = 512 << 20

// SaveSA replaces the dump of the SA's registrations. Only its owner may read it, as it holds service keys.
func (d Dir) SaveSA(content []byte) error { return d.write(SADumpName, content, private) }

// LoadSA hands a dump to restore. A file that is not there is an error, unless
// it is the one that SaveSA writes in dumpDir. A damaged one is only among the
// faults, since hosts register again, and a subnet must not stay down for it.
func LoadSA(path string, dumpDir Dir, restore func(file, text string) (fault.List, error)) (fault.List, error) {
	text, err := textfile.Read(path, maxSADumpSize)
	if errors.Is(err, fs.ErrNotExist) && dumpDir != "" && filepath.Clean(path) == dumpDir.path(SADumpName) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the SA's registrations: %w", err)
	}
	faults, err := restore(path, text)
	if err != nil {
		faults.Add(fault.StateFile, "%v; nothing is restored, and %s", err, Dir(filepath.Dir(path)).keepCopy(filepath.Base(path)))
	}
	return faults, nil
}
