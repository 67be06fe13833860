package store

import (
	"cmp"
	"os"
)

// The folders unless the environment names others.
const (
	DefaultState  = "/var/lib/weft"
	DefaultMirror = "/var/cache/opensm"
)

// Folders are where a manager keeps things. They may be one and the same.
type Folders struct {
	// State has everything.
	State Dir
	// Mirror is OpenSM's cache folder, which Red Hat's package deletes at each upgrade.
	Mirror Dir
}

// FoldersFrom reads the environment. OSM_CACHE_DIR wins, and names both.
func FoldersFrom(getenv func(string) string) Folders {
	both := getenv("OSM_CACHE_DIR")
	return Folders{
		State:  Dir(cmp.Or(both, getenv("WEFT_STATE_DIR"), DefaultState)),
		Mirror: Dir(cmp.Or(both, getenv("WEFT_MIRROR_DIR"), DefaultMirror)),
	}
}

// IsMirrored reports whether the folders are two. One may be a link to the other.
func (f Folders) IsMirrored() bool {
	state, stateErr := os.Stat(string(f.State))
	mirror, mirrorErr := os.Stat(string(f.Mirror))
	return f.State != f.Mirror && (stateErr != nil || mirrorErr != nil || !os.SameFile(state, mirror))
}
