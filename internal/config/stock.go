package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"weft/internal/textfile"
)

// The folders in which the distributions' builds of OpenSM look.
const (
	debianFolder = "/etc/opensm"
	redHatFolder = "/etc/rdma"
)

// stockFolders are those that templates name. The last is that of a build from source.
var stockFolders = []string{debianFolder, redHatFolder, "/usr/local/etc/opensm"}

// RootVariable names a folder that stands for / in the paths that weft looks at unasked.
const RootVariable = "WEFT_CONFIG_ROOT"

func rooted(path string) string { return filepath.Join(os.Getenv(RootVariable), path) }

// isStockPath reports whether path is that of a file of this name in a stock folder.
func isStockPath(path, name string) bool {
	return filepath.Base(path) == name && slices.Contains(stockFolders, filepath.Dir(path))
}

// exists is true of a broken link, and of what may not be looked at, so that reading those fails aloud.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// findStock returns the first of paths that exists, or nothing. Those that
// exist must say the same: either could be the one that keeps tenants apart.
func findStock(paths ...string) (found string, err error) {
	var first string
	for _, path := range paths {
		if path == found || !exists(rooted(path)) {
			continue
		}
		text, err := textfile.Read(rooted(path), maxPolicySize)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return "", fmt.Errorf("%s is a link to a file that does not exist", rooted(path))
		case err != nil:
			return "", err
		case found == "":
			found, first = path, text
		case text != first:
			return "", fmt.Errorf("%s and %s differ; remove the one that is not in use, or make it a link to the other", rooted(found), rooted(path))
		}
	}
	return found, nil
}

// homeFolder is where this host's OpenSM would look for a file that no option names.
func homeFolder(optionsFile string) string {
	if filepath.Dir(optionsFile) == rooted(redHatFolder) || exists(rooted(sysconfigFile)) && !exists(rooted(debianFolder)) {
		return redHatFolder
	}
	return debianFolder
}
