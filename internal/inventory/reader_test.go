package inventory_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"weft/internal/ib"
	"weft/internal/inventory"
	"weft/internal/mad"
	"weft/internal/sim"
	"weft/internal/transport"
)

func TestFirmwareCostsOneGetOfEachDeviceThatKnowsTheClass(t *testing.T) {
	simulate(t, func(b *bench) {
		b.must(b.SetFirmware("right", sim.Firmware{Version: [3]uint32{31, 2010, 204}, PSID: "HPE0000000001"}))
		devices, err := b.Firmware(b.t.Context())
		b.must(err)
		if d := b.device(devices, "right"); d.Model != "Quantum-2" || d.Firmware.Version.String() != "31.2010.0204" || d.Firmware.PSID != "HPE0000000001" || d.Ends != nil {
			t.Errorf("right is %+v with %+v", d, d.Firmware)
		}
		if d := b.device(devices, "other"); d.Model != "001175:1021" || d.Firmware != nil || !errors.Is(d.Unknown, inventory.ErrOtherVendor) || len(devices) != 6 {
			t.Errorf("other is %+v, of %d devices", d, len(devices))
		}
		for node, want := range map[string]int{"a": 1, "left": 1, "old": 1, "other": 0, "sharp": 0} {
			if got := b.asked(node); got != want {
				t.Errorf("%s was asked %d times, want %d", node, got, want)
			}
		}
	})
}

func TestCablesAreReadAsTheyWereSet(t *testing.T) {
	simulate(t, func(b *bench) {
		cable := sim.Cable{
			Vendor: "FS", Part: "OSFP-400G-AO", Serial: "C2301", Optical: true, Metres: 2.5, Temperature: -3.5,
			RxPower: [4]float64{-7, -1, 0, 2}, TxPower: [4]float64{1, 1, 1, -2}, RawBER: 3e-7, EffectiveBER: 1e-15,
		}
		b.must(b.ChangeCable("left", 3, func(c *sim.Cable) { *c = cable }))
		b.must(b.ChangeCable("left", 4, func(c *sim.Cable) { *c, c.WholeDBm = cable, true }))
		b.must(b.Reboot("b"))
		time.Sleep(time.Minute)
		devices := b.readAll()
		want := &inventory.Module{
			Type: "active optical", Vendor: "FS", Part: "OSFP-400G-AO", Revision: "A1", Serial: "C2301", Metres: 2.5,
			Temperature: inventory.Gauge{Values: []float64{-3.5}, Low: -10, High: 80}, Voltage: inventory.Gauge{Values: []float64{3.28}, Low: 3.1, High: 3.5},
			RxPower: inventory.Gauge{Values: cable.RxPower[:], Low: -13, High: 5}, TxPower: inventory.Gauge{Values: cable.TxPower[:], Low: -11, High: 5},
		}
		for _, port := range []ib.PortNum{3, 4} {
			end := b.end(devices, "left", port)
			if diff := cmp.Diff(want, end.Module, cmpopts.EquateApprox(0, 0.03)); diff != "" || end.BER.Raw != 3e-7 || end.BER.Effective != 1e-15 || end.BER.Symbol != 0 {
				t.Errorf("left[%d] has %+v\n%s", port, end.BER, diff)
			}
		}
		if near, far := b.end(devices, "b", 1).Module, b.end(devices, "right", 1).Module; near.Serial != far.Serial || near.Type != "copper" || near.RxPower.Values != nil {
			t.Errorf("the ends of one copper cable are %+v and %+v", near, far)
		}
		if up := b.device(devices, "b").Firmware.Uptime; up != time.Minute {
			t.Errorf("a minute after a reboot, the uptime is %v", up)
		}
		if end := b.end(devices, "old", 1); end.Module != nil || !errors.Is(end.ModuleUnknown, inventory.ErrNoRegisters) || b.asked("old") != 1 {
			t.Errorf("a device without registers has %+v, after %d requests", end, b.asked("old"))
		}
		// Neither empty ports nor the aggregation node's have cables.
		if ends := b.device(devices, "left").Ends; len(ends) != 5 || len(b.Violations()) > 0 {
			t.Errorf("left has %d ends; violations: %v", len(ends), b.Violations())
		}
	})
}

func TestAnOddDeviceCostsOnlyItself(t *testing.T) {
	registers := func(change func(*mad.Header, *transport.Packet) bool) func(*mad.Header, *transport.Packet) bool {
		return func(h *mad.Header, p *transport.Packet) bool { return h.Attr != mad.AttrAccessRegister || change(h, p) }
	}
	silent := func(*mad.Header, *transport.Packet) bool { return false }
	status := func(s mad.Status) func(*mad.Header, *transport.Packet) bool {
		return func(h *mad.Header, _ *transport.Packet) bool { h.Status = s; return true }
	}
	fill := func(from int, with byte) func(*mad.Header, *transport.Packet) bool {
		return func(_ *mad.Header, p *transport.Packet) bool {
			copy(p.MAD[from:], slices.Repeat([]byte{with}, mad.Size))
			return true
		}
	}
	for name, c := range map[string]struct {
		play        func(*mad.Header, *transport.Packet) bool
		why         string
		hasFirmware bool
		mostAsked   int
	}{
		"silent":            {silent, "no answer", false, 4},
		"busy":              {status(mad.StatusBusy), "busy", false, 4},
		"refusing":          {status(mad.StatusUnsupportedAttribute), "refuses", false, 1},
		"zeros":             {fill(mad.VendorDataOffset, 0), "not plausible", false, 1},
		"ones":              {fill(mad.VendorDataOffset, 0xff), "not plausible", false, 1},
		"short":             {func(_ *mad.Header, p *transport.Packet) bool { p.MAD = p.MAD[:28]; return true }, "only 28 bytes", false, 1},
		"silent registers":  {registers(silent), "no answer", true, 17},
		"unknown registers": {registers(status(mad.StatusUnknownRegister)), "refuses", true, 3},
		"other port":        {registers(func(_ *mad.Header, p *transport.Packet) bool { p.MAD[37]++; return true }), "another port", true, 13},
		"garbage registers": {registers(fill(44, 0xe7)), "not plausible", true, 13},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(b *bench) {
				b.play("left", c.play)
				devices := b.readAll()
				d := b.device(devices, "left")
				if (d.Firmware != nil) != c.hasFirmware || (d.Unknown == nil) != c.hasFirmware || len(d.Ends) != 5 || b.asked("left") > c.mostAsked {
					t.Errorf("after %d requests: %+v", b.asked("left"), d)
				}
				for _, end := range d.Ends {
					if end.Module != nil || end.BER != nil || !strings.Contains(end.ModuleUnknown.Error(), c.why) || !strings.Contains(end.BERUnknown.Error(), c.why) {
						t.Errorf("got %+v, want it unknown with %q", end, c.why)
					}
				}
				if end := b.end(devices, "right", 3); end.Module == nil || end.BER == nil {
					t.Errorf("its neighbour has %+v", end)
				}
			})
		})
	}
}

func TestDamagedAnswersGiveAValueOrAReason(t *testing.T) {
	simulate(t, func(b *bench) {
		random := rand.New(rand.NewPCG(1, 2))
		b.play("", func(_ *mad.Header, p *transport.Packet) bool {
			for range random.IntN(12) {
				p.MAD[mad.VendorDataOffset+random.IntN(160)] = byte(random.Uint32())
			}
			return true
		})
		for range 40 {
			for _, d := range b.readAll() {
				if (d.Firmware == nil) == (d.Unknown == nil) {
					t.Fatalf("%+v", d)
				}
				for _, e := range d.Ends {
					if (e.Module == nil) == (e.ModuleUnknown == nil) || e.Peer != nil && (e.BER == nil) == (e.BERUnknown == nil) {
						t.Fatalf("%+v", e)
					}
				}
			}
			time.Sleep(inventory.KeptFor + time.Second)
		}
	})
}

func TestReadersShareOneReadingUntilItIsOld(t *testing.T) {
	simulate(t, func(b *bench) {
		var readers sync.WaitGroup
		for range 20 {
			readers.Go(func() { b.readAll() })
		}
		readers.Wait()
		// GeneralInfo, the modules of seven ports, and the bit errors of five links.
		const once = 1 + 7 + 5
		_, err := b.Inventory(b.t.Context(), inventory.Scope{Only: func(node ib.GUID) bool { return node == b.guids["left"] }, Cables: true})
		if b.must(err); b.asked("left") != once {
			t.Errorf("left was asked %d times, want %d", b.asked("left"), once)
		}
		b.must(b.ChangeCable("left", 3, func(c *sim.Cable) { c.Serial = "NEW" }))
		time.Sleep(inventory.KeptFor + time.Second)
		if end := b.end(b.readAll(), "left", 3); end.Module.Serial != "NEW" || b.asked("left") != 2*once {
			t.Errorf("after %d requests the serial is %q", b.asked("left"), end.Module.Serial)
		}
	})
}

func TestASlowReadingGoesOnForTheNextCallerAndIsKeptLonger(t *testing.T) {
	simulate(t, func(b *bench) {
		answers := 0
		b.play("left", func(*mad.Header, *transport.Packet) bool { answers++; return answers%3 == 0 })
		ctx, cancel := context.WithTimeout(b.t.Context(), 100*time.Millisecond)
		defer cancel()
		devices, err := b.Inventory(ctx, inventory.Scope{Cables: true})
		b.must(err)
		if !errors.Is(b.device(devices, "left").Unknown, inventory.ErrNotYet) || b.device(devices, "right").Firmware == nil {
			t.Errorf("at first: %+v", devices)
		}
		if d := b.device(b.readAll(), "left"); d.Firmware == nil {
			t.Errorf("later: %+v", d)
		}
		once := b.asked("right")
		time.Sleep(inventory.KeptFor + time.Second)
		if b.readAll(); once == 0 || b.asked("right") != once {
			t.Errorf("right was asked %d times, want %d", b.asked("right"), once)
		}
	})
}
