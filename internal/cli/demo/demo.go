// Package demo runs the manager on a simulated cluster in one process, and
// tells and shows a person what happens. It stores nothing and touches no adapter.
package demo

import (
	"context"
	"fmt"
	"io"
	"log/slog"

	"weft/internal/api/operate"
	"weft/internal/config"
	"weft/internal/sim"
	"weft/internal/sim/server"
	"weft/internal/sm"
	"weft/internal/topofile"
	"weft/internal/transport"
)

// DefaultTopology is large enough to be a cluster, and damaged as real ones are.
const DefaultTopology = "fattree:3x12,cut=2,absent=2"

// Options say what to simulate, and whom to talk to.
type Options struct {
	// Name is what the user called the topology.
	Name     string
	Topology *topofile.Topology
	// Once ends the demo when the subnet is up. Otherwise it takes console
	// commands from In, and stock tools on the sockets of SocketName.
	Once       bool
	SocketName string
	In         io.Reader
	// Address is where to serve the page. If it is empty, that is DefaultAddress or else any free port on loopback.
	Address string
	// Out is written to by both the manager and the console.
	Out io.Writer
}

// Run returns when ctx ends or the user quits.
func Run(ctx context.Context, options Options) error {
	network, err := sim.New(options.Topology, sim.Options{Seed: 1})
	if err != nil {
		return err
	}
	defer network.Close()
	network.MakeNVIDIA()
	port, err := network.Attach("", 0, transport.Manager)
	if err != nil {
		return err
	}
	ctx, quit := context.WithCancel(ctx)
	defer quit()

	story := &narrator{out: options.Out}
	cfg := config.Default()
	if !options.Once {
		cfg = watchedConfig(options.Topology)
	}
	story.manager = sm.New(sm.Options{
		Port: port, Config: cfg, Intents: &memory{}, Once: options.Once, OnSweep: story.tell,
		Log: slog.New(slog.DiscardHandler),
	})
	if !options.Once {
		backend := operate.New(operate.Options{Manager: story.manager})
		page, err := servePage(options.Address, backend, &cables{network, options.Topology})
		if err != nil {
			return err
		}
		defer page.Close()
		sockets, err := server.Listen(network, options.SocketName)
		if err != nil {
			return err
		}
		defer sockets.Close()
		story.invitation = fmt.Sprintf("\nOpen the live map: http://%s/\n", page.Addr()) + invitation(options.Topology, options.SocketName)
		story.onUp = func() {
			if err := enliven(ctx, &options, network, backend); err != nil && ctx.Err() == nil {
				fmt.Fprintln(options.Out, "Warning:", err)
			}
		}
		go func() {
			defer quit()
			sockets.RunConsole(ctx, options.In, options.Out)
		}()
	}
	fmt.Fprintf(options.Out, "Simulating %s, from cold.\n", options.Name)
	return story.manager.Run(ctx)
}
