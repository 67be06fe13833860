package control

import (
	"io/fs"
	"os"
	"path/filepath"
)

// Link gives a socket its name in a second folder, unless something that is alive, or is no socket, has that name.
// A manager does without the link, so a failure is no error.
func Link(socket, folder string) {
	link := filepath.Join(folder, filepath.Base(socket))
	target, err := filepath.Abs(socket)
	if err != nil || isSameFile(link, socket) {
		return
	}
	removeDeadLink(link)
	if removeStale(link) == nil && os.MkdirAll(folder, 0o755) == nil {
		_ = os.Symlink(target, link)
	}
}

// Unlink undoes Link, once the socket is closed.
func Unlink(socket, folder string) { removeDeadLink(filepath.Join(folder, filepath.Base(socket))) }

func removeDeadLink(path string) {
	if file, err := os.Lstat(path); err == nil && file.Mode().Type() == fs.ModeSymlink && IsAbsent(probe(path)) {
		_ = os.Remove(path)
	}
}

func isSameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
