package inventory_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/inventory"
	"weft/internal/sim"
	"weft/internal/topofile/shape"
)

func TestEachPlantedFaultIsTheOnlyOutlier(t *testing.T) {
	topology, err := shape.Load("fattree:2x12")
	if err != nil {
		t.Fatal(err)
	}
	faults := []struct {
		kind      inventory.Kind
		overLimit bool
		text      string
		plant     func(*sim.Cable)
	}{
		{inventory.KindBER, true, "symbol BER is 3e-11, above the limit of 1e-12", func(c *sim.Cable) { c.SymbolBER = 3e-11 }},
		{inventory.KindRawBER, true, "raw BER is 5.0e-03, above", func(c *sim.Cable) { c.RawBER = 5e-3 }},
		{inventory.KindRawBER, false, "raw BER is 5e-05, where the median of", func(c *sim.Cable) { c.RawBER = 5e-5 }},
		{inventory.KindRxPower, true, "-20 dBm on lane 2, below the module's alarm limit of -13", func(c *sim.Cable) { c.RxPower[2] = -20 }},
		{inventory.KindRxPower, false, "receive power is -8.0 dBm, where", func(c *sim.Cable) { c.RxPower[0] = -8 }},
		{inventory.KindTxPower, true, "7 dBm on lane 3, above", func(c *sim.Cable) { c.TxPower[3] = 7 }},
		{inventory.KindTxPower, false, "transmit power is -6.0 dBm", func(c *sim.Cable) { c.TxPower[1] = -6 }},
		{inventory.KindTemperature, true, "85 °C, above the module's alarm limit of 80", func(c *sim.Cable) { c.Temperature = 85 }},
		{inventory.KindTemperature, false, "temperature is 79 °C, where", func(c *sim.Cable) { c.Temperature = 79 }},
	}
	for seed := range uint64(2) {
		simulateOn(t, topology, "H0", seed, func(b *bench) {
			outliers := func() []inventory.Outlier {
				time.Sleep(inventory.KeptFor + time.Second)
				return inventory.Outliers(b.readAll())
			}
			if found := outliers(); len(found) > 0 {
				t.Errorf("seed %d: a healthy fabric has %+v", seed, found)
			}
			random := rand.New(rand.NewPCG(seed, 0))
			for _, fault := range faults {
				port := ib.PortNum(1 + random.IntN(12))
				var healthy sim.Cable
				b.must(b.ChangeCable("S1", port, func(c *sim.Cable) { healthy = *c; fault.plant(c) }))
				found := outliers()
				if len(found) != 1 || found[0].End.Port != port || found[0].Device.Node.Info.NodeGUID != b.guids["S1"] ||
					found[0].Kind != fault.kind || found[0].OverLimit != fault.overLimit || !strings.Contains(found[0].Text, fault.text) {
					t.Errorf("seed %d: got %+v, want only %q", seed, found, fault.text)
				}
				b.must(b.ChangeCable("S1", port, func(c *sim.Cable) { *c = healthy }))
			}
			// Errors that are retransmitted do not count from HDR on, and another board has its own firmware.
			b.must(b.ChangeCable("S1", 1, func(c *sim.Cable) { c.EffectiveBER = 1e-10 }))
			b.must(b.SetFirmware("H1", sim.Firmware{Version: [3]uint32{20, 1, 1}, PSID: "DEL0000000013"}))
			b.must(b.SetFirmware("H2", sim.Firmware{Version: [3]uint32{20, 1, 1}}))
			if found := outliers(); len(found) != 1 || !strings.HasPrefix(found[0].Text, "firmware is 20.1.0001, where 70 of 71 ConnectX-6") {
				t.Errorf("seed %d: got %+v", seed, found)
			}
		})
	}
}

func TestOnlyLikeEndsAreCompared(t *testing.T) {
	ends := func(count int, part string, celsius func() float64) (list []inventory.End) {
		for range count {
			list = append(list, inventory.End{Peer: &fabric.Node{}, Module: &inventory.Module{Part: part, Temperature: inventory.Gauge{Values: []float64{celsius()}}}})
		}
		return list
	}
	exactly := func(celsius float64) func() float64 { return func() float64 { return celsius } }
	random := rand.New(rand.NewPCG(1, 2))
	for name, c := range map[string]struct {
		usual, odd []inventory.End
		want       int
	}{
		"a hot one":                 {ends(20, "A", exactly(40)), ends(1, "A", exactly(60)), 1},
		"a hot third":               {ends(20, "A", exactly(40)), ends(10, "A", exactly(60)), 10},
		"a warm one among the same": {ends(20, "A", exactly(40)), ends(1, "A", exactly(50)), 0},
		"a cool one":                {ends(20, "A", exactly(60)), ends(1, "A", exactly(20)), 0},
		"another part":              {ends(20, "A", exactly(40)), ends(1, "B", exactly(60)), 0},
		"too few":                   {ends(6, "A", exactly(40)), ends(1, "A", exactly(60)), 0},
		"a large fabric's spread":   {ends(50_000, "A", func() float64 { return 50 + 6*random.NormFloat64() }), nil, 0},
	} {
		if found := inventory.Outliers([]inventory.Device{{Ends: c.usual}, {Ends: c.odd}}); len(found) != c.want {
			t.Errorf("%s: %d outliers, want %d", name, len(found), c.want)
		}
	}
}
