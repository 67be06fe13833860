package store

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"weft/internal/textfile"
)

// SADumpName is the file that the SA's registrations are written to.
const SADumpName = "opensm-sa.dump"

// maxSADumpSize has room for every port of a full subnet in fifty groups.
const maxSADumpSize = 512 << 20

// SaveSA replaces the dump of the SA's registrations. Only its owner may read it, as it holds service keys.
func (d Dir) SaveSA(content []byte) error { return d.write(SADumpName, content, private) }

// ReadSA reads a dump. One that is not there is an error, unless it is the one that SaveSA has yet to write in dumpDir.
func ReadSA(path string, dumpDir Dir) (string, error) {
	text, err := textfile.Read(path, maxSADumpSize)
	if errors.Is(err, fs.ErrNotExist) && dumpDir != "" && filepath.Clean(path) == dumpDir.path(SADumpName) {
		return "", nil
	}
	if err != nil {
		return "", fmt.Errorf("cannot read the SA's registrations: %w", err)
	}
	return text, nil
}

// KeepCopy saves a damaged file under another name, and says so.
func KeepCopy(path string) string { return Dir(filepath.Dir(path)).keepCopy(filepath.Base(path)) }
