package control

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// sparePrefix stands in for one root, so that a command never reaches the manager of another.
func sparePrefix(root string) string {
	if whole, err := filepath.Abs(root); err == nil {
		root = whole
	}
	digest := sha256.Sum256([]byte(root))
	return fmt.Sprintf("weft-%d-%x", os.Geteuid(), digest[:4])
}

// spareFolders are a root's folders in $TMPDIR that are this user's alone. Anyone can make one with such a name.
func spareFolders(root string) (folders []string) {
	prefix := sparePrefix(root)
	// A folder that cannot be read has none.
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if path := filepath.Join(os.TempDir(), entry.Name()); strings.HasPrefix(entry.Name(), prefix) && isPrivate(path) {
			folders = append(folders, path)
		}
	}
	return folders
}

// makeSpareFolder gives a new one a name that nobody can take first.
func makeSpareFolder(root string) (string, error) {
	if folders := spareFolders(root); len(folders) > 0 {
		return folders[0], nil
	}
	return os.MkdirTemp("", sparePrefix(root)+"-")
}

func isPrivate(folder string) bool {
	info, err := os.Lstat(folder)
	if err != nil {
		return false
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid() && info.Mode()&(fs.ModeType|0o077) == fs.ModeDir
}
