package cli

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"weft/internal/ib"
	"weft/internal/sim"
	"weft/internal/sim/server"
	"weft/internal/snapshot"
	"weft/internal/topofile/shape"
)

func newSimCommand() *cobra.Command {
	options := sim.Options{Punctual: true}
	var key uint64
	cmd := &cobra.Command{
		Use:   "sim TOPOLOGY",
		Short: "Simulate a fabric for weft, OpenSM and the stock tools",
		Long: `Simulate a fabric on ibsim's sockets, under the name in $IBSIM_SOCKNAME ("sim" if unset).

TOPOLOGY is a file from ibnetdiscover, or a generated shape such as fattree:3x8. With a file from
weft snapshot, the devices have the capabilities, states and tables that they had, and no manager.
Attach with 'weft run --ibsim' or 'ibsim-run PROGRAM'; $SIM_HOST chooses the node.
Standard input takes console commands, which Help lists. Quit or an interrupt
stops the simulator, and the end of input does not.`,
		Example: `  weft sim fattree:2x8 &
  ibsim-run ibnetdiscover`,
		Args: oneTopology,
		RunE: func(cmd *cobra.Command, args []string) error { return runSim(cmd, args[0], options, ib.MKey(key)) },
	}
	flags := cmd.Flags()
	flags.Uint64Var(&options.Seed, "seed", 1, "seed for every random choice")
	flags.Float64Var(&options.Faults.Loss, "loss", 0, "probability that a packet is lost, from 0 to 1")
	flags.BoolVar(&options.SilentLoss, "silent-loss", false, "say nothing of a lost request, as hardware does; programs under ibsim-run then wait for ever")
	flags.DurationVar(&options.Faults.Delay, "delay", 0, "time that each packet travels, such as 2ms")
	flags.DurationVar(&options.Faults.Jitter, "jitter", 0, "most time added to a packet at random, which reorders packets")
	flags.DurationVar(&options.Agents.ServiceTime, "service-time", 0, "time that each device takes over a request, one at a time, such as 50us")
	flags.IntVar(&options.Agents.Queue, "queue", sim.DefaultQueue, "requests that a device with a service time holds; it drops the rest")
	flags.IntVar(&options.Agents.Resends, "resends", 0, "times that a dropped request is sent again, as a kernel would for a program under ibsim-run")
	flags.Uint64Var(&key, "m_key", 0, "give this `KEY` to the ports of a snapshot that had one (default: unlock them)")
	return cmd
}

func runSim(cmd *cobra.Command, spec string, options sim.Options, key ib.MKey) error {
	if options.Agents.Queue == 0 {
		return errors.New("--queue must be at least 1, as it counts the request that is being served")
	}
	network, nodes, err := buildNetwork(cmd, spec, options, key)
	if err != nil {
		return err
	}
	defer network.Close()
	sockets, err := server.Listen(network, os.Getenv("IBSIM_SOCKNAME"))
	if err != nil {
		return err
	}
	// Reading the terminal from the background must end the console, not suspend the fabric.
	signal.Ignore(syscall.SIGTTIN)
	fmt.Fprintf(cmd.OutOrStdout(), "Network simulator ready: %d nodes under the socket name %q\n", nodes, sockets.Name())
	sockets.RunConsole(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout())
	return sockets.Close()
}

func buildNetwork(cmd *cobra.Command, spec string, options sim.Options, key ib.MKey) (_ *sim.Network, nodes int, _ error) {
	if !snapshot.IsFile(spec) {
		topology, err := shape.Load(spec)
		if err == nil && key != 0 {
			err = errors.New("--m_key is for the ports of a snapshot; those of a topology start without a key")
		}
		if err != nil {
			return nil, 0, err
		}
		network, err := sim.New(topology, options)
		return network, len(topology.Nodes), err
	}
	s, err := snapshot.ReadFile(spec)
	if err != nil {
		return nil, 0, err
	}
	wasLocked := false
	network, err := sim.Restore(s, options, sim.Restoring{MKey: func(ib.GUID, ib.MKey) ib.MKey {
		wasLocked = true
		return key
	}})
	if wasLocked && key == 0 {
		fmt.Fprintln(cmd.OutOrStdout(), "Ports had M_Keys, and are unlocked here; --m_key KEY locks them as they were")
	}
	return network, len(s.Devices), err
}
