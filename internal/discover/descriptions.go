package discover

import (
	"context"

	"weft/internal/fabric"
	"weft/internal/mad"
	"weft/internal/smp"
)

// Descriptions reads those of the nodes of a scope again, and reports whether any has changed.
func Descriptions(ctx context.Context, client *smp.Client, f *fabric.Fabric, scope fabric.Scope) (changed bool, err error) {
	for id, p := range f.PortsIn(scope) {
		if p.Num != 0 && p.Peer == fabric.NoPort && id != f.Local {
			continue
		}
		now := new(mad.NodeDescription)
		ask(client, f.Route(id), 0, now, func(err error) {
			if err == nil && *now != f.NodeOf(id).Description {
				f.NodeOf(id).Description, changed = *now, true
			}
		})
	}
	err = client.Wait(ctx)
	return changed, err
}
