package operate_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"weft/internal/api"
	"weft/internal/api/operate"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/policy/intent"
	"weft/internal/sim"
	"weft/internal/sm"
	"weft/internal/store"
)

func (s *site) refuseSets(node string, attr mad.AttrID) {
	s.Intercept(func(e sim.Exchange) sim.Verdict {
		if e.Node == node && e.SMP.Method == mad.MethodSet && e.SMP.Attr == attr {
			return sim.Refuse(mad.StatusInvalidField)
		}
		return sim.Deliver
	})
}

func TestAnAdditionThatAPortRefusesIsTakenBack(t *testing.T) {
	onSite(t, "fattree:2x4", nil, func(s *site, b *operate.Backend) {
		ctx := s.t.Context()
		s.must(errOf(b.AddToPartition(ctx, 5, s.as("limited", "H1"))))
		s.refuseSets("H3", mad.AttrPKeyTable)
		var calls sync.WaitGroup
		calls.Go(func() {
			s.wantRefusal(errOf(b.AddToPartition(ctx, 5, s.isolating("H1", "H2", "H3", "H4"))), api.Unavailable, "is taken back: H3")
		})
		time.Sleep(time.Second)
		// These come while the first is stored, and must not be lost with it.
		for _, host := range []string{"H4", "H5"} {
			calls.Go(func() {
				if _, err := b.AddToPartition(ctx, 5, s.as("full", host)); err != nil {
					s.t.Error(err)
				}
			})
		}
		calls.Wait()
		s.Intercept(nil)
		time.Sleep(time.Minute)
		s.wantKeys("H1", 0xffff, 0x0005)
		s.wantKeys("H2", 0xffff)
		s.wantKeys("H3", 0xffff)
		s.wantKeys("H4", 0xffff, 0x8005)
		s.wantKeys("H5", 0xffff, 0x8005)
	})
}

func TestAHostCannotKeepItsKeyByRefusingToGiveItUp(t *testing.T) {
	onSite(t, "fattree:2x4", nil, func(s *site, b *operate.Backend) {
		s.must(errOf(b.AddToPartition(s.t.Context(), 5, s.as("full", "H1", "H3"))))
		s.refuseSets("H3", mad.AttrPKeyTable)
		s.wantRefusal(errOf(b.RemoveFromPartition(s.t.Context(), 5, []ib.GUID{s.portGUID("H3")})), api.Unavailable, "stored, but is not in force")
		if s.wait(); s.talks("H3", "H1") {
			s.t.Error("the host still gets through")
		}
	})
}

func TestADrainThatASwitchRefusesIsTakenBack(t *testing.T) {
	onSite(t, "fattree:2x4", nil, func(s *site, b *operate.Backend) {
		s.refuseSets("L1", mad.AttrLinearTable)
		s.wantRefusal(errOf(b.Drain(s.t.Context(), "S0", "")), api.Unavailable, "is taken back")
		s.Intercept(nil)
		time.Sleep(time.Minute)
		if len(s.stored().Drains) > 0 || s.transit("S0") == 0 {
			s.t.Errorf("stored are %v, and %d paths cross S0", s.stored().Drains, s.transit("S0"))
		}
	})
}

// badStore makes each write, and then does what it is told to.
type badStore struct {
	store.Dir
	after chan func() error
}

func (b badStore) UpdateIntent(ctx context.Context, edit func(intent.State) intent.State) (intent.State, error) {
	state, err := b.Dir.UpdateIntent(ctx, edit)
	select {
	case after := <-b.after:
		err = after()
	default:
	}
	return state, err
}

func TestAWriteThatWasNotConfirmedIsTakenBack(t *testing.T) {
	for name, after := range map[string]func() error{
		"lost answer": func() error { return errors.New("no answer") },
		"late answer": func() error { time.Sleep(20 * time.Second); return nil },
	} {
		onBareSite(t, "fattree:2x4", nil, nil, func(s *site) {
			bad := badStore{store.Dir(s.dir), make(chan func() error, 1)}
			s.prepare = func(o *sm.Options) { o.Intents = bad }
			b := s.manageOn("")
			sets := s.Stats().Sets
			bad.after <- after
			s.wantRefusal(errOf(b.AddToPartition(s.t.Context(), 5, s.as("full", "H1"))), api.Unavailable, "is not made")
			if time.Sleep(time.Minute); len(s.stored().Partitions) > 0 || s.Stats().Sets != sets {
				s.t.Errorf("%s: stored are %v, after %d Sets", name, s.stored().Partitions, s.Stats().Sets-sets)
			}
			s.must(errOf(b.AddToPartition(s.t.Context(), 5, s.as("full", "H1"))))
			s.wait()
			s.wantKeys("H1", 0xffff, 0x8005)
		})
	}
}
