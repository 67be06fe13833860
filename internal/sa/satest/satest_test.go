package satest_test

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"weft/internal/config"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/satest"
	"weft/internal/sim"
	"weft/internal/sm"
	"weft/internal/topofile"
	"weft/internal/transport"
)

const topology = `
Ca 1 "H0"
[1] "A"[1]

Ca 1 "H1"
[1] "A"[2]

Switch 36 "A"
[1] "H0"[1]
[2] "H1"[1]
`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestMessagesOfManyPacketsCrossTheSimulator(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		parsed, err := topofile.Parse("test", strings.NewReader(topology))
		must(t, err)
		network, err := sim.New(parsed, sim.Options{})
		must(t, err)
		defer network.Close()
		local, err := network.Attach("H0", 1, transport.Manager)
		must(t, err)
		m := sm.New(sm.Options{Port: local, Config: config.Default(), Log: slog.New(slog.DiscardHandler)})
		go func() { _ = m.Run(t.Context()) }()
		time.Sleep(time.Second)
		port, err := network.Attach("H1", 1, transport.Client)
		must(t, err)
		c := satest.New(port, local.PortInfo(1).LID)

		if ports, err := satest.GetTable(c, mad.PortInfoRecord{}, 0); err != nil || len(ports) != 37+2 {
			t.Errorf("%d ports, %v", len(ports), err)
		}
		gids := make([]ib.GID, 20)
		for i := range gids {
			gids[i] = ib.MakeGID(ib.DefaultPrefix, port.NodeInfo().PortGUID)
		}
		query := mad.MultiPathRecord{SGIDs: gids[:1], DGIDs: gids}
		if paths, err := c.Do(mad.MethodGetMulti, &query, mad.MultiPathSGIDCount|mad.MultiPathDGIDCount); err != nil || len(paths) != 20 {
			t.Errorf("%d paths, %v", len(paths), err)
		}
		if _, err := satest.Get(c, mad.NodeRecord{}, 0); !errors.Is(err, mad.StatusTooManyRecords) {
			t.Errorf("a Get of every node: %v", err)
		}
		if _, err := satest.Get(c.WithKey(9999), mad.ClassPortInfo{}, 0); !errors.Is(err, satest.ErrTimeout) {
			t.Errorf("with a wrong key: %v", err)
		}
	})
}
