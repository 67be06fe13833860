package interop_test

import (
	"slices"
	"strings"
	"testing"

	"weft/test/judge"
	"weft/test/rig"
)

type starter func(*rig.Host, ...string) *rig.Process

// awaitState waits until the stock sminfo, asking the host's own port, shows that state.
func awaitState(manager *rig.Process, host *rig.Host, state string) {
	manager.WaitUntil("becoming "+state, func() bool {
		output, _ := host.Try("sminfo", "-D", "0")
		return strings.Contains(output, "SMINFO_"+state)
	})
}

func TestHandoverAndFailover(t *testing.T) {
	t.Parallel()
	// OpenSM would otherwise take 40 s to miss a master.
	const options = "sminfo_polling_timeout 500\n"
	weft := (*rig.Host).Weft
	openSM := func(h *rig.Host, args ...string) *rig.Process {
		return h.OpenSM(slices.Concat([]string{"-F", rig.File(t, options)}, args)...)
	}
	for name, managers := range map[string][2]starter{
		"weft to OpenSM and back": {weft, openSM}, "OpenSM to weft and back": {openSM, weft}, "between two wefts": {weft, weft},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, rig.Shape(t, "fattree:2x4"))
			lowHost, highHost := s.On("H1"), s.On("H6")
			low := managers[0](lowHost, "-p", "1")
			low.WaitLog("SUBNET UP")
			before := s.read()
			ledBy := func(manager *rig.Process, host *rig.Host, name string) {
				t.Helper()
				awaitState(manager, host, "MASTER")
				manager.WaitUntil("taking every port", func() bool {
					fabric := s.read()
					in := inspection{site: s, fabric: fabric}
					lid := in.endpoint(name).Info.LID
					return !slices.ContainsFunc(fabric.Endpoints(), func(p *judge.Port) bool { return p.Info.MasterSMLID != lid })
				})
				s.none(judge.ChangedLIDs(before, s.read()))
			}

			high := managers[1](highHost, "-p", "5")
			ledBy(high, highHost, "H6")
			awaitState(low, lowHost, "STANDBY")

			s.stop(high)
			ledBy(low, lowHost, "H1")
			s.none(openSMProblems(s.read()))
			if name == "between two wefts" {
				s.none(judge.ChangedEntries(before, s.read()))
			}
		})
	}
}
