package topofile_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"weft/internal/topofile"
	"weft/test/rig"
)

// discover is what the stock ibnetdiscover finds once Debian's ibsim has loaded text.
func discover(t *testing.T, text string, args ...string) *topofile.Topology {
	t.Helper()
	return parse(t, rig.Ibsim(t, rig.File(t, text)).On("").Run("ibnetdiscover", args...))
}

func sorted(lines []string) []string { return slices.Sorted(slices.Values(lines)) }

func TestHandWrittenFileMeansWhatItDoesToIbsim(t *testing.T) {
	text := fixture(t, "handwritten.net")
	ours := parse(t, text)
	want := sorted(outline(ours))
	for _, args := range [][]string{nil, {"-g"}, {"--full"}, {"-s"}} {
		same(t, want, sorted(outline(discover(t, text, args...))))
	}
	same(t, want, sorted(outline(discover(t, write(t, ours)))))
}

func TestStockPortsForm(t *testing.T) {
	// The form has no node GUIDs, so compare the ports' own, with their LIDs and links.
	nodeGUID := regexp.MustCompile(`\w+\[`)
	ports := func(topology *topofile.Topology) []string {
		lines := slices.DeleteFunc(outline(topology), func(line string) bool { return strings.Contains(line, "<") })
		for i := range lines {
			lines[i] = nodeGUID.ReplaceAllString(lines[i], "[")
		}
		return sorted(lines)
	}
	text := fixture(t, "handwritten.net")
	ours, found := parse(t, text), discover(t, text, "-p")
	same(t, ports(ours), ports(found))
	same(t, len(ours.Nodes), len(found.Nodes))
}

func TestIbsimLoadsAwkwardDescriptions(t *testing.T) {
	ours := parse(t, fixture(t, "discovered.topo"))
	same(t, cableEnds(ours), cableEnds(discover(t, write(t, ours))))
}
