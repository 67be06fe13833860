package demo

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"weft/internal/api"
	"weft/internal/api/operate"
	"weft/internal/sim"
	"weft/internal/sm"
	"weft/internal/topofile/shape"
	"weft/internal/transport"
)

func TestThePoorCableAndTheGuestsShow(t *testing.T) {
	topology := must(shape.Load(DefaultTopology))
	synctest.Test(t, func(t *testing.T) {
		network := must(sim.New(topology, sim.Options{Seed: 1}))
		defer network.Close()
		manager := sm.New(sm.Options{
			Port: must(network.Attach("", 0, transport.Manager)), Config: watchedConfig(topology), Intents: &memory{}, Log: slog.New(slog.DiscardHandler),
		})
		backend := operate.New(operate.Options{Manager: manager})
		var running sync.WaitGroup
		defer running.Wait()
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		running.Go(func() { _ = manager.Run(ctx) })
		must(manager.Sweep(ctx, false))
		if err := enliven(ctx, &Options{Name: DefaultTopology, Topology: topology}, network, backend); err != nil {
			t.Fatal(err)
		}
		if links := must(backend.Links(api.LinkFilter{Erroring: true})); len(links) != 1 {
			t.Errorf("erroring: %+v", links)
		}
		time.Sleep(time.Second)
		if path := must(backend.Path("0xfa163e0000000102", "0xfa163e0000000402", 0)); !path.Reachable || path.Terms.PKey != "0x8020" || backend.Status().VPorts.Active != 8 {
			t.Errorf("of the guests %+v, two have the path %+v", backend.Status().VPorts, path)
		}
	})
}
