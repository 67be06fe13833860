package discover

import (
	"context"
	"slices"

	"weft/internal/fabric"
	"weft/internal/mad"
	"weft/internal/smp"
)

// Descriptions reads those of the nodes of some ports again, and reports whether any has changed.
func Descriptions(ctx context.Context, client *smp.Client, f *fabric.Fabric, ports []fabric.PortID) (changed bool, err error) {
	for _, id := range ports {
		now := new(mad.NodeDescription)
		ask(client, f.Ports[id].Route, 0, now, func(err error) {
			if err != nil || *now == f.NodeOf(id).Description {
				return
			}
			if !changed {
				// Snapshots share the nodes.
				f.Nodes, changed = slices.Clone(f.Nodes), true
			}
			f.NodeOf(id).Description = *now
		})
	}
	err = client.Wait(ctx)
	return changed, err
}
