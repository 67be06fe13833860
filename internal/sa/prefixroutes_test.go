package sa_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"weft/internal/sa"
)

func TestParsePrefixRoutes(t *testing.T) {
	got, err := sa.ParsePrefixRoutes("f", "# für später\n\n0xfec0000000000001\t2C9 # one\r\nFEC0000000000002 *\n* 0x5#last")
	want := []sa.PrefixRoute{{Prefix: 0xfec0000000000001, Router: 0x2c9}, {Prefix: 0xfec0000000000002}, {Router: 5}}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	for text, want := range map[string]string{
		"* *\n  fec0":            "f:2:7: expected a router's port GUID",
		"fec0:: *":               "f:1:1: expected a subnet prefix",
		"*  0x11112222333344445": "f:1:4: expected a router's port GUID",
		"* * *":                  "f:1:5: expected the end of the line",

		strings.Repeat("* *\n", 4097): "f:4097:1: expected at most 4096 routes",
	} {
		if _, err := sa.ParsePrefixRoutes("f", text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzParsePrefixRoutes(f *testing.F) {
	f.Add("0xfec0000000000001 2c9 # one\n* *\n")
	placed := regexp.MustCompile(`^f:\d+:\d+: expected `)
	f.Fuzz(func(t *testing.T, text string) {
		routes, err := sa.ParsePrefixRoutes("f", text)
		if err != nil && !placed.MatchString(err.Error()) {
			t.Errorf("the error is %v", err)
		}
		var written strings.Builder
		for _, r := range routes {
			fmt.Fprintln(&written, r.Prefix, r.Router)
		}
		if again, err := sa.ParsePrefixRoutes("f", written.String()); err != nil || !slices.Equal(again, routes) {
			t.Errorf("%v were read back as %v, %v", routes, again, err)
		}
	})
}
