package topofile_test

import (
	"io"
	"slices"
	"strings"
	"testing"

	"weft/internal/ib"
	"weft/internal/topofile"
)

func write(t *testing.T, topology *topofile.Topology) string {
	t.Helper()
	var text strings.Builder
	if err := topology.Write(&text); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func checkRoundTrip(t *testing.T, topology *topofile.Topology) {
	t.Helper()
	text := write(t, topology)
	for line := range strings.Lines(text) {
		if len(line) > 255 {
			t.Errorf("too long for ibsim: %s", line)
		}
	}
	if want, got := outline(topology), outline(parse(t, text)); !slices.Equal(want, got) {
		same(t, want, got)
	}
}

func TestWriteKeepsDescriptionsOnTheirLine(t *testing.T) {
	topology := parse(t, fixture(t, "discovered.topo"))
	topology.Nodes[1].Description = "x\"\nCa 1 \"y\"" + strings.Repeat("z", 300)
	again := parse(t, write(t, topology))
	same(t, 3, len(again.Nodes))
	same(t, "x\"\ufffdCa 1 \"y\""+strings.Repeat("z", 51), again.Nodes[1].Description)

	topology.Nodes[1].ID = `x"y`
	if topology.Write(io.Discard) == nil {
		t.Error("wrote an ID that cannot be read back")
	}
}

func FuzzParse(f *testing.F) {
	for _, name := range append([]string{"linkinfo.txt", "linkinfo-lp.txt", "linkinfo-switches.txt", "linkinfo.lst"}, fixtures...) {
		f.Add(fixture(f, name))
	}
	f.Fuzz(func(t *testing.T, text string) {
		topology, err := topofile.Parse("f", strings.NewReader(text))
		if err != nil {
			if message := err.Error(); !strings.HasPrefix(message, "f:") || ib.Printable(message) != message {
				t.Errorf("bad message %q", message)
			}
			return
		}
		for i, node := range topology.Nodes {
			for number, port := range node.Ports {
				if !port.IsCabled() {
					continue
				}
				far := topology.Nodes[port.Peer.Node].Ports[port.Peer.Port]
				if far.Peer != (topofile.Peer{Node: i, Port: ib.PortNum(number)}) || far.Width != port.Width || far.Speed != port.Speed {
					t.Errorf("the ends of a cable differ: %+v and %+v", port, far)
				}
			}
		}
		checkRoundTrip(t, topology)
	})
}
