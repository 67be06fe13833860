package apply

import (
	"context"

	"weft/internal/plan"
)

// ManagerSLs tells each port the service level on which it reaches the manager, once the routes have settled that.
func (r *Round) ManagerSLs(ctx context.Context, settings *plan.Settings) error {
	if err := r.recheckBounced(ctx); err != nil {
		return err
	}
	for id, p := range r.ports() {
		if r.fabric.IsReadyEnd(id) {
			want := p.Info
			want.MasterSMSL = settings.ManagerSL(id)
			r.update(id, &want)
		}
	}
	return r.client.Wait(ctx)
}
