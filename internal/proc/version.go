package proc

import (
	"runtime/debug"
	"strings"
)

// stamp is set by the linker in a release, from git's tags.
var stamp string

// Version is the version, such as 1.2.0 or 0.0.0-20261225174020-2d431b8a1c3e. It is "devel" if the build recorded none.
func Version() string {
	info, _ := debug.ReadBuildInfo()
	return choose(stamp, info)
}

func choose(stamp string, info *debug.BuildInfo) string {
	switch {
	case stamp != "":
		return stamp
	case info == nil, info.Main.Version == "", info.Main.Version == "(devel)":
		return "devel"
	}
	return strings.TrimPrefix(info.Main.Version, "v")
}
