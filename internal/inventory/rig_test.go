package inventory_test

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"weft/internal/config"
	"weft/internal/ib"
	"weft/internal/inventory"
	"weft/internal/mad"
	"weft/internal/sim"
	"weft/internal/sm"
	"weft/internal/topofile"
	"weft/internal/transport"
)

// The manager runs on a. The host old has no registers, other is not NVIDIA's, and sharp is inside its switch.
const mixed = `
vendid=0x2c9
devid=0x1021
Ca 1 "a"
[1] "left"[1] e=15

vendid=0x2c9
devid=0xd2f2
Switch 8 "left"
[1] "a"[1] e=15
[2] "old"[1] e=1
[3] "right"[3] e=15
[4] "right"[4] e=15
[5] "other"[1] s=7
[8] "sharp"[1] e=15

vendid=0x2c9
devid=0xd2f2
Switch 8 "right"
[1] "b"[1] e=7
[3] "left"[3] e=15
[4] "left"[4] e=15

vendid=0x2c9
devid=0x101b
Ca 2 "b"
[1] "right"[1] e=7

vendid=0x2c9
devid=0x1003
Ca 1 "old"
[1] "left"[2] e=1

vendid=0x1175
devid=0x1021
Ca 1 "other"
[1] "left"[5] s=7

vendid=0x2c9
devid=0xcf09
Ca 1 "sharp"
[1] "left"[8] e=15
`

// bench is a manager on a simulated fabric and a fake clock.
type bench struct {
	*sim.Network
	*sm.Manager
	t     *testing.T
	guids map[string]ib.GUID
	wire  *wire
}

// wire stands between the manager and the fabric, to count requests and to play devices that the simulator does not have.
type wire struct {
	transport.Port
	// mu guards the rest.
	mu    sync.Mutex
	asked map[ib.LID]int
	// response may change a vendor MAD, or drop it by returning false.
	response func(*mad.Header, *transport.Packet) bool
}

func (w *wire) Send(p transport.Packet) error {
	w.mu.Lock()
	if mad.Class(p.MAD[1]) == mad.ClassVendor {
		w.asked[p.Peer.LID]++
	}
	w.mu.Unlock()
	return w.Port.Send(p)
}

func (w *wire) Receive() (transport.Packet, error) {
	for {
		if p, err := w.Port.Receive(); err != nil || w.passes(&p) {
			return p, err
		}
	}
}

func (w *wire) passes(p *transport.Packet) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	var h mad.Header
	if w.response == nil || mad.Decode(&h, p.MAD) != nil || h.Class != mad.ClassVendor {
		return true
	}
	p.MAD = bytes.Clone(p.MAD)
	defer mad.Encode(&h, p.MAD)
	return w.response(&h, p)
}

// play has change see the answers of one node, or of all for "".
func (b *bench) play(node string, change func(*mad.Header, *transport.Packet) bool) {
	var lid ib.LID
	if node != "" {
		lid = b.lid(node)
	}
	b.wire.mu.Lock()
	defer b.wire.mu.Unlock()
	b.wire.response = func(h *mad.Header, p *transport.Packet) bool { return lid != 0 && p.Peer.LID != lid || change(h, p) }
}

func (b *bench) asked(node string) int {
	lid := b.lid(node)
	b.wire.mu.Lock()
	defer b.wire.mu.Unlock()
	return b.wire.asked[lid]
}

func (b *bench) lid(node string) ib.LID {
	state, err := b.InspectNode(node)
	b.must(err)
	return max(state.Ports[0].Info.LID, state.Ports[1].Info.LID)
}

func simulate(t *testing.T, test func(*bench)) {
	t.Helper()
	parsed, err := topofile.Parse("test", strings.NewReader(mixed))
	if err != nil {
		t.Fatal(err)
	}
	simulateOn(t, parsed, "a", 1, test)
}

func simulateOn(t *testing.T, topology *topofile.Topology, host string, seed uint64, test func(*bench)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		b := &bench{t: t, guids: map[string]ib.GUID{}, wire: &wire{asked: map[ib.LID]int{}}}
		for _, node := range topology.Nodes {
			b.guids[node.ID] = node.GUID
		}
		var err error
		b.Network, err = sim.New(topology, sim.Options{Seed: seed})
		b.must(err)
		t.Cleanup(b.Close)
		b.MakeNVIDIA()
		b.wire.Port, err = b.Attach(host, 1, transport.Manager)
		b.must(err)
		b.Manager = sm.New(sm.Options{Port: b.wire, Config: config.Default(), Log: slog.New(slog.DiscardHandler)})
		ctx, stop := context.WithCancel(context.Background())
		done := make(chan error)
		go func() { done <- b.Run(ctx) }()
		t.Cleanup(func() {
			stop()
			b.must(<-done)
		})
		time.Sleep(time.Second)
		test(b)
	})
}

func (b *bench) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *bench) readAll() []inventory.Device {
	b.t.Helper()
	devices, err := b.Inventory(b.t.Context(), inventory.Scope{Cables: true})
	b.must(err)
	return devices
}

func (b *bench) device(devices []inventory.Device, node string) *inventory.Device {
	b.t.Helper()
	for i := range devices {
		if devices[i].Node.Info.NodeGUID == b.guids[node] {
			return &devices[i]
		}
	}
	b.t.Fatalf("%s is not listed", node)
	return nil
}

func (b *bench) end(devices []inventory.Device, node string, port ib.PortNum) inventory.End {
	b.t.Helper()
	for _, end := range b.device(devices, node).Ends {
		if end.Port == port {
			return end
		}
	}
	b.t.Fatalf("%s[%d] is not listed", node, port)
	return inventory.End{}
}
