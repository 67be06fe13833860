package registry_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/registry"
	"weft/internal/transport"
)

func TestAliasTablesAndOwnersAgree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		aliases, model := registry.NewAliases(), map[ib.GUID]*[5]ib.GUID{100: {100}, 101: {101}}
		tables := func() map[ib.GUID][]ib.GUID {
			want := map[ib.GUID][]ib.GUID{}
			for port, table := range model {
				for index := 1; index < len(table); index++ {
					if table[index] != 0 {
						want[port] = slices.Clone(table[:index+1])
					}
				}
			}
			return want
		}
		for range 30 {
			port, index := ib.GUID(rapid.IntRange(100, 101).Draw(t, "port")), rapid.IntRange(1, 4).Draw(t, "index")
			alias := ib.GUID(rapid.IntRange(0, 6).Draw(t, "alias"))
			owner, taken := aliases.Owner(alias)
			if held := alias != 0 && (slices.Contains(model[100][:], alias) || slices.Contains(model[101][:], alias)); taken != held ||
				taken && !slices.Contains(model[owner][:], alias) {
				t.Fatalf("the owner of %v is %v", alias, owner)
			}
			if taken {
				continue
			}
			before, wantBefore := aliases.Tables(), tables()
			aliases.Set(port, index, alias)
			model[port][index] = alias
			if diff := cmp.Diff(tables(), aliases.Tables()) + cmp.Diff(wantBefore, before); diff != "" {
				t.Fatal(diff)
			}
		}
	})
}

func TestASlowSubscriberMissesOnlyTheOldestNotices(t *testing.T) {
	subscriptions, to := registry.NewSubscriptions(noTenants), registry.Endpoint{Port: 1, QP: ib.QP1}
	all := mad.InformInfo{FirstLID: mad.AnyIssuer, Type: mad.AnyNoticeType, Trap: mad.AnyTrap, Producer: mad.AnyProducer}
	if err := subscriptions.Subscribe(to.Port, transport.Address{QP: to.QP}, all, false); err != nil {
		t.Fatal(err)
	}
	const missed = 5
	for n := range uint32(registry.MaxNotices + missed) {
		subscriptions.Post(registry.Event{Port: to.Port, Notice: mad.SANotice{Notice: mad.Notice{Producer: n}}})
	}
	for n := uint32(missed); n < registry.MaxNotices+missed; n++ {
		report, overtaken := subscriptions.Next(to, nil)
		if report == nil || report.Notice.Producer != n || overtaken != (n == missed) {
			t.Fatalf("report %d is %+v, overtaken %v", n, report, overtaken)
		}
		subscriptions.Acknowledge(report)
	}
	if report, _ := subscriptions.Next(to, nil); report != nil {
		t.Errorf("one more: %+v", report)
	}
}
