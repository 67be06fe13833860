package inspect

import (
	"slices"
	"testing"
)

func TestNamesSortAsPeopleCount(t *testing.T) {
	want := []string{"", "2", "10", "gpu", "gpu2 b", "gpu9", "gpu010", "gpu10x", "gpu100", "h"}
	got := slices.Clone(want)
	slices.Reverse(got)
	if slices.SortFunc(got, byName); !slices.Equal(got, want) {
		t.Errorf("%q", got)
	}
}
