package operate_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"weft/internal/api"
	"weft/internal/api/operate"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/policy/intent"
	"weft/internal/sim"
)

// The copy is H1, which is nearer to the manager than H5.
const copyAt = "L0:2"

var tenants = map[string]string{partitionFile: "Default=0x7fff: ALL=limited, SELF=full; a=5: <H5>=full, <H6>=full;"}

func (s *site) claim(guid ib.GUID) {
	s.must(errors.Join(s.SetPortGUID("H1", 1, guid), s.Reboot("H1")))
	s.wait()
}

func (s *site) copyIsActive() bool { return s.node("H1").Ports[1].Info.State == ib.StateActive }

func (s *site) wantCopyOut(b *operate.Backend, when string) {
	s.t.Helper()
	if s.wait(); s.copyIsActive() || !b.Status().Up || !strings.Contains(alarms(b), "weft accept "+s.node("L0").NodeInfo.NodeGUID.String()+":2") {
		s.t.Errorf("%s: the copy is active: %v; the status is %+v", when, s.copyIsActive(), b.Status())
	}
}

func TestAGUIDThatWasTakenWhileItsOwnerWasAwayGoesBack(t *testing.T) {
	onSite(t, "fattree:2x4", tenants, func(s *site, _ *operate.Backend) {
		s.must(s.Unlink("H5", 1))
		s.wait()
		s.claim(s.portGUID("H5"))
		s.must(s.Relink("H5", 1))
		s.wait()
		thief := s.node("H1").Ports[1]
		usable := s.node(thief.Peer.Node).Ports[thief.Peer.Port].PKeys
		if copies := s.stored().SortedCopies(); !s.talks("H5", "H6") || len(copies) != 1 || copies[0].At.Port != thief.Peer.Port || slices.ContainsFunc(usable, ib.PKey.IsValid) {
			s.t.Errorf("the copies are %v, and the thief's switch port lets through %v", copies, usable)
		}
	})
}

func TestACopyStaysOutUntilItIsAccepted(t *testing.T) {
	onSite(t, "fattree:2x4", tenants, func(s *site, b *operate.Backend) {
		ctx, own, copied := s.t.Context(), s.portGUID("H1"), s.portGUID("H5")
		s.claim(copied)
		s.wantCopyOut(b, "at first")
		s.wantRefusal(errOf(b.Accept(ctx, copyAt)), api.Conflict, "still has its GUID")
		s.must(s.Unlink("H5", 1))
		s.wantCopyOut(b, "without the original")
		s.must(s.Reboot("H1"))
		s.wantCopyOut(b, "after its reboot")
		s.must(s.Reboot("L0"))
		s.wantCopyOut(b, "after its switch's reboot")
		b = s.restart()
		s.wantCopyOut(b, "after a restart")
		if s.claim(own); !s.copyIsActive() || strings.Contains(alarms(b), "duplicate-guid") {
			s.t.Errorf("with its own GUID it is out: %s", alarms(b))
		}
		s.claim(copied)
		s.wantCopyOut(b, "after it changed back")
		s.must(s.Relink("H5", 1))
		if s.wantCopyOut(b, "with the original back"); !s.talks("H5", "H6") {
			s.t.Error("the original is out")
		}

		s.must(s.Unlink("H5", 1))
		s.wait()
		s.wantRefusal(errOf(b.Accept(ctx, "L0:1")), api.NotFound, "no copy")
		s.wantRefusal(errOf(b.Accept(ctx, "L0")), api.Invalid, "SWITCH:PORT")
		accepted, err := b.Accept(ctx, copyAt)
		if s.must(err); len(accepted) != 1 || accepted[0].GUID != copied.String() || !s.talks("H1", "H6") || len(s.stored().Copies) > 0 {
			s.t.Errorf("accepted %+v, and stored are %v", accepted, s.stored().Copies)
		}
	})
}

func TestTheGUIDStaysWhereItWasInService(t *testing.T) {
	for name, happen := range map[string]func(*site, *operate.Backend) *operate.Backend{
		"both in Init": func(s *site, b *operate.Backend) *operate.Backend {
			s.must(errors.Join(s.Unlink("H5", 1), s.Unlink("H1", 1)))
			s.wait()
			s.must(errors.Join(s.SetPortGUID("H1", 1, s.portGUID("H5")), s.Reboot("H5"), s.Relink("H5", 1), s.Relink("H1", 1)))
			return b
		},
		"both in Init at a start": func(s *site, _ *operate.Backend) *operate.Backend {
			s.stop()
			s.must(errors.Join(s.SetPortGUID("H1", 1, s.portGUID("H5")), s.Reboot("H1"), s.Unlink("H5", 1), s.Relink("H5", 1)))
			return s.manageOn("")
		},
		"both Active": func(s *site, b *operate.Backend) *operate.Backend {
			s.must(s.SetPortGUID("H1", 1, s.portGUID("H5")))
			s.must(errOf(b.Sweep(s.t.Context(), false)))
			return b
		},
	} {
		onBareSite(t, "fattree:2x4", nil, tenants, func(s *site) {
			s.withFolder()
			b := happen(s, s.manageOn(""))
			s.wait()
			copies, err := b.Copies()
			if s.must(err); len(copies) != 1 || copies[0].Name != "L0" || !copies[0].LeftOut || !s.talks("H5", "H6") || s.talks("H1", "H6") || !b.Status().Up {
				s.t.Errorf("%s: the copies are %+v, and the status %+v", name, copies, b.Status())
			}
		})
	}
}

func TestACableThatIsMovedDuringADiscoveryIsNoCopy(t *testing.T) {
	// A host that has newly fallen silent makes the sweep look at the new links, and then twice at everything.
	for _, look := range []int{1, 2, 3} {
		onSite(t, "fattree:2x4", nil, func(s *site, b *operate.Backend) {
			moved, asked := s.portGUID("H5"), make(chan struct{}, 16)
			s.must(errors.Join(s.Unlink("H1", 1), s.Unlink("H7", 1), s.SetErrorRate("H7", 1, 1, 0)))
			s.wait()
			s.Intercept(func(e sim.Exchange) sim.Verdict {
				if e.Node == "H1" && e.SMP.Attr == mad.AttrNodeDescription {
					asked <- struct{}{}
				}
				return sim.Deliver
			})
			s.must(errors.Join(s.Relink("H1", 1), s.Relink("H7", 1)))
			for range look - 1 {
				<-asked
			}
			// The discovery finds the GUID at the old place, which is Active and asked first, and then at the new one.
			s.must(s.SetPortGUID("H1", 1, moved))
			<-asked
			s.Intercept(nil)
			s.must(s.Unlink("H5", 1))
			if time.Sleep(time.Minute); !s.copyIsActive() || len(s.stored().Copies) > 0 {
				s.t.Errorf("in look %d: stored are %v; the alarms are %s", look, s.stored().Copies, alarms(b))
			}
		})
	}
}

func TestAHostCannotClearItsRecordByCopyingMore(t *testing.T) {
	onSite(t, "fattree:2x6", nil, func(s *site, b *operate.Backend) {
		first := s.portGUID("H2")
		for i := range 2 * intent.MaxCopiesAt {
			s.claim(s.portGUID(fmt.Sprint("H", 2+i)))
		}
		s.must(s.Unlink("H2", 1))
		s.claim(first)
		if copies, err := b.Copies(); err != nil || len(copies) != 1 || copies[0].GUID != "any" || s.copyIsActive() {
			s.t.Errorf("the copies are %+v, %v", copies, err)
		}
	})
}

func TestASwitchThatCopiesAnotherStaysOut(t *testing.T) {
	onSite(t, "fattree:2x4", nil, func(s *site, b *operate.Backend) {
		guid := s.node("S0").NodeInfo.NodeGUID
		s.must(errors.Join(s.SetNodeGUID("S1", guid), s.SetPortGUID("S1", 0, guid), s.Reboot("S1")))
		s.wait()
		s.must(s.Unlink("S0", 0))
		if s.wait(); s.node("L0").Ports[4].Info.State == ib.StateActive || !b.Status().Up {
			t.Errorf("the copy has taken the place of S0: %+v", b.Status())
		}
		s.must(s.Relink("S0", 0))
		if s.wait(); s.transit("S0") == 0 || s.transit("S1") > 0 {
			t.Errorf("S0 is not back: %+v", b.Status())
		}
	})
}
