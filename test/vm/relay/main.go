// Command relay runs inside the test guest. It simulates a fabric, and plugs
// one of the kernel module's adapters into it at each named host.
//
//	relay TOPOLOGY HOST...   serves until it is killed; it prints a line when the adapters exist
//	fabric COMMAND...        the same program under another name, for scripts to control it
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"weft/internal/sim"
	"weft/internal/topofile/shape"
)

func main() {
	name := filepath.Base(os.Args[0])
	run := serve
	if name == "fabric" {
		run = request
	}
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
		os.Exit(1)
	}
}

func serve(args []string) error {
	if len(args) < 2 {
		return errors.New("usage: relay TOPOLOGY HOST [HOST ...]")
	}
	topology, err := shape.Load(args[0])
	if err != nil {
		return err
	}
	network, err := sim.New(topology, sim.Options{Seed: 1, Customize: func(p *sim.Profile) {
		// The simulator cannot tell a manager from the stock tools on its port, which never ask for these speeds.
		p.HideSpeeds = sim.Nobody
	}})
	if err != nil {
		return err
	}
	r := &relay{network: network}
	for _, host := range args[1:] {
		if err := r.plug(host, false); err != nil {
			return err
		}
	}
	go r.watchPorts()
	return r.serveCommands(func() { fmt.Println("ready") })
}
