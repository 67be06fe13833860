package failover

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/replica"
	"weft/internal/sm/health"
	"weft/internal/subnet"
)

// fakeRegistry has a service with a key, from port 9.
type fakeRegistry struct {
	version uint64
	// during runs while a copy is being made.
	during func()
}

func (r *fakeRegistry) Version() uint64 { return r.version }

func (r *fakeRegistry) Copy(withSecrets bool) ([]byte, []ib.GUID) {
	if r.during != nil {
		r.during()
	}
	if withSecrets {
		return fmt.Append(nil, r.version, " secret"), nil
	}
	return fmt.Append(nil, r.version), []ib.GUID{9, 9}
}

// master is a Copier whose rounds the test makes itself.
type master struct {
	*Copier
	t        *testing.T
	registry fakeRegistry
	view     *subnet.View
}

func newMaster(t *testing.T) *master {
	view := &subnet.View{Snapshot: fabric.NewSnapshot(fabric.NewInForce(fabric.New())), LIDMap: someLIDs}
	m := &master{Copier: NewCopier(replica.New(replica.Options{})), t: t, view: view}
	m.Offer(Offer{View: view, Secrets: true, Asked: true})
	m.round()
	return m
}

func (m *master) round() { m.update(&m.registry, true, false) }

func (m *master) register(port ib.GUID) {
	m.registry.version++
	m.Registered(port)
}

// want checks the registry's section, and whose registrations it is said to lack.
func (m *master) want(text string, incomplete bool, late ...ib.GUID) {
	m.t.Helper()
	summary, section := m.exchange.Offered(replica.Registry)
	got, err := section.Text()
	if string(got) != text || err != nil || summary.Incomplete != incomplete || !slices.Equal(summary.Late, late) {
		m.t.Fatalf("got %q, %v, incomplete %v, late %v; want %q, %v, %v", got, err, summary.Incomplete, summary.Late, text, incomplete, late)
	}
}

func (m *master) copyOf(kind replica.Kind) *replica.State {
	_, section := m.exchange.Offered(kind)
	return &replica.State{Sections: map[replica.Kind]*replica.Section{kind: section}}
}

func TestAPortIsLateUntilASectionHasItsRegistration(t *testing.T) {
	m := newMaster(t)
	m.register(5)
	m.register(3)
	m.want("0 secret", false, 3, 5)
	m.registry.during = func() { m.Registered(5) }
	m.round()
	m.want("2 secret", false, 5)
	m.registry = fakeRegistry{version: 3}
	m.round()
	m.want("3 secret", false)
}

func TestEveryPortIsLateIfTooManyAreOrOneWasNotAsked(t *testing.T) {
	m := newMaster(t)
	var ports []ib.GUID
	for port := range ib.GUID(maxLate) {
		ports = append(ports, port+1)
		m.register(port + 1)
	}
	m.want("0 secret", false, ports...)
	m.register(maxLate + 1)
	m.want("0 secret", true)
	m.round()
	m.want("257 secret", false)
	m.Offer(Offer{View: m.view, Secrets: true})
	m.round()
	m.want("257 secret", true)
}

func TestSecretsAreWithdrawnWithTheKeyAndTheirPortsAreLate(t *testing.T) {
	m := newMaster(t)
	m.Offer(Offer{View: m.view, Asked: true})
	for range 2 {
		m.round()
		m.want("0", false, 9)
	}
	m.Offer(Offer{View: m.view, Secrets: true, Asked: true})
	m.round()
	m.want("0 secret", false)
}

func TestAFreezeLastsUntilTheNextOfferAndTheLateOutlastAHandover(t *testing.T) {
	m := newMaster(t)
	m.register(1)
	m.update(&m.registry, true, true)
	m.register(2)
	m.round()
	m.want("1 secret", false, 2)
	m.Offer(Offer{})
	m.round()
	if summary, _ := m.exchange.Offered(replica.Registry); len(summary.Sections) != 0 || !slices.Equal(summary.Late, []ib.GUID{2}) {
		t.Errorf("after the handover: %+v", summary)
	}
	m.Offer(Offer{View: m.view, Secrets: true, Asked: true})
	m.round()
	m.want("2 secret", false)
}

func TestSectionsFollowTheOffer(t *testing.T) {
	m := newMaster(t)
	wantRead(t, someLIDs)(LIDs(m.copyOf(replica.LIDs)))
	// The health of links is no part of the View, and may change without it.
	m.Offer(Offer{View: m.view, Health: someRuns})
	m.round()
	wantRead(t, someRuns)(Health(m.copyOf(replica.Health)))
	lids := map[ib.GUID]ib.LIDRange{7: {Base: 7}}
	m.Offer(Offer{View: &subnet.View{Snapshot: m.view.Snapshot, LIDMap: lids}})
	m.round()
	wantRead(t, lids)(LIDs(m.copyOf(replica.LIDs)))
	wantRead(t, []health.Run(nil))(Health(m.copyOf(replica.Health)))
}

func TestNothingIsOfferedWithoutAWeftToTakeIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMaster(t)
		m.registry.during = func() { t.Error("the registry is copied") }
		m.registry.version++
		m.exchange.SetPeers([]replica.Peer{{GUID: 2}})
		go m.Run(t.Context(), &m.registry, nil)
		m.Freeze(t.Context())
		m.Registered(1)
		if summary, _ := m.exchange.Offered(replica.Registry); len(summary.Sections)+len(summary.Late) != 0 {
			t.Errorf("got %+v", summary)
		}
	})
}
