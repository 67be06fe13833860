package sm

import (
	"context"

	"weft/internal/apply"
	"weft/internal/plan"
)

// settleLanes writes the VLs and the manager's service levels, if they had to wait for the routes to be planned.
func (l *loop) settleLanes(ctx context.Context, round *apply.Round, awaiting *plan.Settings) error {
	if !awaiting.AwaitsRoutes {
		return nil
	}
	settings := awaiting.WithPaths(l.routing.paths)
	if err := round.VLTables(ctx, settings); err != nil {
		return err
	}
	return round.ManagerLevels(ctx, settings)
}
