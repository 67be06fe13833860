package apply

import (
	"context"

	"weft/internal/plan"
)

// ManagerLevels tells each port the service level on which it reaches the manager, once the routes have settled that.
func (r *Round) ManagerLevels(ctx context.Context, settings *plan.Settings) error {
	if err := r.recheckBounced(ctx); err != nil {
		return err
	}
	for id, p := range r.ports() {
		if r.fabric.IsReadyEnd(id) {
			want := p.Info
			want.MasterSMSL = settings.ManagerLevel(id)
			r.update(id, &want)
		}
	}
	return r.client.Wait(ctx)
}
