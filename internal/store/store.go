// Package store keeps what has to survive a restart. What OpenSM also stores is in its formats,
// and is mirrored in its cache folder, so that a site can go back. Each file is replaced whole.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"

	"weft/internal/textfile"
)

// maxFileSize is over ten times what a full subnet writes.
const maxFileSize = 32 << 20

// The modes of files.
const (
	public  fs.FileMode = 0o644
	private fs.FileMode = 0o600
)

// Dir is the folder that holds the state.
type Dir string

func (d Dir) path(name string) string { return filepath.Join(string(d), name) }

// read returns a file's text, which is empty if there is no such file.
func (d Dir) read(name string) (string, error) {
	text, err := textfile.Read(d.path(name), maxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return text, err
}

func (d Dir) write(name string, content []byte, mode fs.FileMode) error {
	err := d.replace(name, content, mode)
	// Each write has a temporary name of its own, and the same fault has to read the same.
	var errno syscall.Errno
	if errors.As(err, &errno) {
		return fmt.Errorf("%s: %w", d.path(name), errno)
	}
	return err
}

func (d Dir) replace(name string, content []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(string(d), 0o755); err != nil {
		return err
	}
	// The new file is made beside the old one: the system's temporary folder may be wiped, or another disk.
	options := []renameio.Option{renameio.WithTempDir(string(d)), renameio.WithStaticPermissions(mode)}
	if mode != private {
		options = append(options, renameio.WithExistingPermissions())
	}
	file, err := renameio.NewPendingFile(d.path(name), options...)
	if err != nil {
		return err
	}
	if _, err = file.Write(content); err == nil {
		err = file.CloseAtomicallyReplace()
	}
	// Only a write that has failed leaves anything to clean up.
	_ = file.Cleanup()
	return err
}

// keepCopy saves a damaged file under another name, as the next write would lose what could not be read.
func (d Dir) keepCopy(name string) string {
	content, err := os.ReadFile(d.path(name))
	if err == nil {
		err = d.write(name+".damaged", content, private)
	}
	if err != nil {
		return fmt.Sprintf("no copy could be kept: %v", err)
	}
	return "the file as it was is kept as " + d.path(name+".damaged")
}
