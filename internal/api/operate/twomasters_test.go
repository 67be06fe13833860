package operate_test

import (
	"testing"

	"weft/internal/api"
	"weft/internal/api/operate"
	"weft/internal/sm"
)

func TestAMasterThatWaitsForAnotherSaysSo(t *testing.T) {
	onSite(t, "fattree:2x4", nil, func(s *site, first *operate.Backend) {
		s.prepare = func(o *sm.Options) { o.Config.Election.IgnoreOthers = true }
		s.manageOn("H7")
		s.must(errOf(first.Sweep(s.t.Context(), false)))
		_, err := first.Partitions()
		s.wantRefusal(err, api.NotMaster, "waits for a second master, on H7")
	})
}
