package operate

import (
	"context"
	"slices"
	"time"

	"weft/internal/api"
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
		named, err := s.FindAll(filter.Node)
		if err != nil {
			return api.Inventory{}, err
		}
		nodes := named.Nodes()
		keep = func(node *fabric.Node, port ib.PortNum) bool {
			guid := node.Info.NodeGUID
			// A switch is named by its port 0 too.
			return nodes[guid] && (port == 0 || named.Has(ib.NodePort{Node: guid, Port: port}) || named.Has(ib.NodePort{Node: guid}))
		}
		if !filter.Outliers {
			scope.Only = func(node ib.GUID) bool { return nodes[node] }
		}
	}
	ctx, cancel := context.WithTimeout(ctx, inventoryWait)
	defer cancel()
	devices, err := b.Manager.Inventory(ctx, scope)
	if err != nil {
		return api.Inventory{}, api.Errorf(api.Unavailable, "%v", err)
	}
	if !slices.ContainsFunc(devices, func(d inventory.Device) bool { return keep(d.Node, 0) }) {
		return api.Inventory{}, api.Errorf(api.NotFound, "%s cannot be asked: it has no link, or is an aggregation node, which is part of a switch", filter.Node)
	}
	return s.Names.Inventory(devices, filter.Outliers, keep), nil
}
