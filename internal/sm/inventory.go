package sm

import (
	"context"

	"weft/internal/inventory"
)

func (m *Manager) newInventory() *inventory.Reader {
	limits := m.Config.Limits
	limits.InFlight = inventory.InFlight
	return inventory.New(m.newObserver(limits), m.agentsView)
}

// Inventory is inventory.Reader.Read.
func (m *Manager) Inventory(ctx context.Context, scope inventory.Scope) ([]inventory.Device, error) {
	return m.services.inventory.Read(ctx, scope)
}

// Firmware is every node's model, version and PSID, at one Get for each. A node whose Firmware is nil says why in Unknown.
func (m *Manager) Firmware(ctx context.Context) ([]inventory.Device, error) {
	return m.Inventory(ctx, inventory.Scope{})
}
