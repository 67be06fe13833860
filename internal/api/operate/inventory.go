package operate

import (
	"context"
	"time"

	"weft/internal/api"
	"weft/internal/discover"
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/inventory"
)

// inventoryWait is well within the time that a client waits for an answer.
const inventoryWait = 15 * time.Second

// Inventory implements api.Backend.
func (b *Backend) Inventory(ctx context.Context, filter api.InventoryFilter) (api.Inventory, error) {
	s, err := b.inspect()
	if err != nil {
		return api.Inventory{}, err
	}
	scope := inventory.Scope{Cables: !filter.Firmware}
	keep := func(*fabric.Node, ib.PortNum) bool { return true }
	if filter.Node != "" {
		place, err := s.Find(filter.Node)
		if err != nil {
			return api.Inventory{}, err
		}
		info := &s.Node(place.Node).Info
		if discover.IsAggregationNode(info) {
			return api.Inventory{}, api.Errorf(api.Invalid, "%s is part of a switch, and has no firmware or cable of its own", filter.Node)
		}
		var only ib.PortNum
		if place.Port != fabric.NoPort {
			only = s.Port(place.Port).Num
		}
		keep = func(node *fabric.Node, port ib.PortNum) bool {
			return node.Info.NodeGUID == info.NodeGUID && (only == 0 || port == 0 || port == only)
		}
		if !filter.Outliers {
			scope.Node = info.NodeGUID
		}
	}
	ctx, cancel := context.WithTimeout(ctx, inventoryWait)
	defer cancel()
	devices, err := b.Manager.Inventory(ctx, scope)
	if err != nil {
		return api.Inventory{}, api.Errorf(api.Unavailable, "%v", err)
	}
	return s.Names.Inventory(devices, filter.Outliers, keep), nil
}
