package demo

import (
	"context"
	"errors"
	"fmt"
	"time"

	"weft/internal/api"
	"weft/internal/config"
	"weft/internal/ib"
	"weft/internal/sim"
	"weft/internal/topofile"
)

const (
	// busiest is the most of its link's rate that a host sends.
	busiest = 0.5
	// noise is the symbol errors a second of the default cluster's poor cable, and burst those that it starts with.
	noise, burst = 0.02, 120
	jobSize      = 64
	// guestHosts have a virtual function in each tenant, with GUIDs from firstGuest.
	guestHosts, firstGuest = 4, 0xfa163e0000000000
)

// watchedConfig reads the counters often enough to watch, but leaves a large simulation time for other things.
func watchedConfig(t *topofile.Topology) config.Config {
	cfg := config.Default()
	cfg.Perf.Clears = true
	cfg.Perf.Interval = max(2*time.Second, time.Duration(len(t.Nodes))*3*time.Millisecond)
	return cfg
}

// enliven gives the page something to show once the subnet is up: traffic, and in the default cluster a poor cable, two tenants with virtual functions, and a job.
func enliven(ctx context.Context, options *Options, network *sim.Network, backend api.Backend) error {
	if err := network.ShuffleFlows(busiest); err != nil || options.Name != DefaultTopology {
		return err
	}
	if err := spoilCable(ctx, network, backend); err != nil {
		return fmt.Errorf("cannot spoil a cable: %w", err)
	}
	var hosts []api.Member
	var names []string
	for _, node := range options.Topology.Nodes {
		if node.Type == ib.Adapter {
			hosts = append(hosts, api.Member{GUID: node.Ports[1].GUID.String(), Membership: "full"})
			names = append(names, node.Description)
		}
	}
	third := len(hosts) / 3
	for i, name := range []string{"training", "inference"} {
		change := api.PartitionChange{Name: name, Members: hosts[i*2*third:][:third]}
		if _, err := backend.AddToPartition(ctx, ib.PKey(0x10*(i+1)), change); err != nil {
			return fmt.Errorf("cannot make the partition %s: %w", name, err)
		}
	}
	if err := addGuests(ctx, names[third:][:guestHosts], network, backend); err != nil {
		return fmt.Errorf("cannot bring up virtual functions: %w", err)
	}
	if _, err := backend.AddJob(ctx, api.JobRequest{Name: "pretrain", Hosts: names[:jobSize]}); err != nil {
		return fmt.Errorf("cannot add a job: %w", err)
	}
	return nil
}

func addGuests(ctx context.Context, hosts []string, network *sim.Network, backend api.Backend) error {
	for index := ib.VPortIndex(1); index <= 2; index++ {
		change := api.PartitionChange{Index0: true}
		for i, host := range hosts {
			function := sim.VPort{Index: index, GUID: firstGuest + ib.GUID(i+1)<<8 + ib.GUID(index), Description: fmt.Sprintf("vm%d%d mlx5_0", i+1, index)}
			if err := errors.Join(network.VPortUp(host, 1, function), network.EnableVirtualization(host, 1, true)); err != nil {
				return err
			}
			change.Members = append(change.Members, api.Member{GUID: function.GUID.String(), Membership: "full"})
		}
		if _, err := backend.AddToPartition(ctx, 0x10*ib.PKey(index), change); err != nil {
			return err
		}
	}
	return nil
}

// spoilCable puts a burst of errors between two readings, as the noise alone takes a minute to show.
func spoilCable(ctx context.Context, network *sim.Network, backend api.Backend) error {
	const node, port = "P8S2", 9
	if err := backend.ReadCounters(ctx, node, false); err != nil {
		return err
	}
	if _, err := network.SetCounter(node, port, "PortCounters", "SymbolErrorCounter", burst); err != nil {
		return err
	}
	if err := network.SetNoise(node, port, noise); err != nil {
		return err
	}
	return backend.ReadCounters(ctx, node, false)
}
