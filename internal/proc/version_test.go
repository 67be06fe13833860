package proc

import (
	"runtime/debug"
	"testing"
)

func TestChoose(t *testing.T) {
	built := func(version string) *debug.BuildInfo { return &debug.BuildInfo{Main: debug.Module{Version: version}} }
	for _, test := range []struct {
		stamp string
		info  *debug.BuildInfo
		want  string
	}{
		{"1.2.0", built("v1.1.0"), "1.2.0"},
		{"", built("v1.1.0+dirty"), "1.1.0+dirty"},
		{"", built("(devel)"), "devel"},
		{"", built(""), "devel"},
		{"", nil, "devel"},
	} {
		if got := choose(test.stamp, test.info); got != test.want {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}
