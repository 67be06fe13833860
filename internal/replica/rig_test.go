package replica

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

// network joins managers on a simulated clock. The route to each is its GUID as one hop.
type network struct {
	t *testing.T

	// mu guards the rest, and the managers' own fields.
	mu       sync.Mutex
	managers map[ib.GUID]*manager
	random   *rand.Rand
	// loss is the share of packets that are lost, and also that of those which come twice.
	loss float64
}

// manager is an Exchange and its port.
type manager struct {
	*Exchange
	net    *network
	guid   ib.GUID
	inbox  chan transport.Packet
	closed <-chan struct{}
	stop   func()

	// tamper may change each answer.
	tamper func(*mad.SMP)
	// asked counts the requests that have come, by modifier.
	asked map[uint32]int
}

func newNetwork(t *testing.T, seed uint64, loss float64) *network {
	return &network{t: t, managers: map[ib.GUID]*manager{}, random: rand.New(rand.NewPCG(seed, 0)), loss: loss}
}

func (n *network) start(guid ib.GUID, peers ...ib.GUID) *manager {
	ctx, cancel := context.WithCancel(n.t.Context())
	m := &manager{net: n, guid: guid, inbox: make(chan transport.Packet, 256), closed: ctx.Done(), asked: map[uint32]int{}}
	mux := transport.NewMux(m)
	options := Options{Self: func() ib.GUID { return guid }, MKeys: func(ib.GUID) []ib.MKey { return nil }}
	for range MaxPeers {
		options.Requesters = append(options.Requesters, mux.NewRequester(transport.Limits{InFlight: 32, Timeout: 200 * time.Millisecond, Retries: 3}))
	}
	m.Exchange = New(options)
	n.locked(func() { n.managers[guid] = m })
	var running sync.WaitGroup
	running.Go(func() { _ = mux.Serve(m.answer) })
	running.Go(func() { m.Run(ctx) })
	m.stop = func() {
		cancel()
		running.Wait()
	}
	n.t.Cleanup(m.stop)
	m.meet(peers...)
	return m
}

func (n *network) locked(do func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	do()
}

func (m *manager) meet(guids ...ib.GUID) {
	var peers []Peer
	for _, guid := range guids {
		peers = append(peers, Peer{GUID: guid, Route: mad.Route("").Then(ib.PortNum(guid))})
	}
	m.SetPeers(peers)
}

func (m *manager) Send(p transport.Packet) error {
	var smp mad.SMP
	if err := mad.Decode(&smp, p.MAD); err != nil {
		return err
	}
	to := smp.ReturnPath[1]
	if !smp.Method.IsResponse() {
		to, smp.ReturnPath[1] = smp.Path[1], ib.PortNum(m.guid)
	}
	m.net.locked(func() {
		times := 1
		if luck := m.net.random.Float64(); luck < 2*m.net.loss {
			times = 2 * int(luck/m.net.loss)
		}
		for far := m.net.managers[ib.GUID(to)]; far != nil && times > 0; times-- {
			select {
			case far.inbox <- transport.Packet{MAD: mad.Marshal(&smp)}:
			default:
			}
		}
	})
	return nil
}

func (m *manager) Receive() (transport.Packet, error) {
	select {
	case p := <-m.inbox:
		return p, nil
	case <-m.closed:
		return transport.Packet{}, transport.ErrClosed
	}
}

func (m *manager) Close() error { return nil }

func (m *manager) answer(_ mad.Header, request transport.Packet) {
	var p mad.SMP
	if err := mad.Decode(&p, request.MAD); err != nil || p.Method != mad.MethodGet || p.Attr != mad.AttrSMInfo || !IsRequest(p.Modifier) {
		m.net.t.Errorf("%v was sent %+v, %v", m.guid, p.Header, err)
	}
	p.Answer(m.Answer(p.Modifier, (*mad.SMData)(&p.Data), &mad.SMInfo{GUID: m.guid}))
	m.net.locked(func() {
		if m.asked[p.Modifier]++; m.tamper != nil {
			m.tamper(&p)
		}
	})
	_ = m.Send(transport.Packet{MAD: mad.Marshal(&p)})
}

func (m *manager) tamperWith(tamper func(*mad.SMP)) { m.net.locked(func() { m.tamper = tamper }) }

// takeAsked counts the requests of a kind since the last call.
func (m *manager) takeAsked(modifier uint32) (count int) {
	m.net.locked(func() { count, m.asked[modifier] = m.asked[modifier], 0 })
	return count
}

func (m *manager) lead(version uint64, offered map[Kind]*Section) {
	m.Publish(func(s *Summary, sections map[Kind]*Section) {
		s.Master, s.Version = true, version
		for kind, section := range offered {
			sections[kind] = section
		}
	})
}

func (m *manager) await(what string, meets func(*State) bool) State {
	m.net.t.Helper()
	met := m.Await(m.net.t.Context(), 5*time.Minute, meets)
	states, _ := m.States()
	if !met {
		m.net.t.Fatalf("%v waits in vain for %s: %+v", m.guid, what, states)
	}
	return states[0]
}

func (m *manager) awaitContact(want Contact) State {
	m.net.t.Helper()
	return m.await(fmt.Sprint("contact ", want), func(s *State) bool { return s.Contact == want })
}

func (m *manager) awaitCopy(kind Kind, section *Section) State {
	m.net.t.Helper()
	s := m.await(string(kind), func(s *State) bool { return s.Has(kind) && s.Sections[kind].Ref() == section.Ref() })
	if !bytes.Equal(textOf(m.net.t, s.Sections[kind]), textOf(m.net.t, section)) {
		m.net.t.Fatalf("the copy of the %s differs", kind)
	}
	return s
}

func textOf(t *testing.T, s *Section) []byte {
	t.Helper()
	text, err := s.Text()
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// lines are 17 bytes each, and pack to about half.
func lines(seed uint64, count int) (text []byte) {
	random := rand.New(rand.NewPCG(seed, 1))
	for range count {
		text = fmt.Appendf(text, "%016x\n", random.Uint64())
	}
	return text
}

// allocated counts bytes, freed ones too.
func allocated(do func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	do()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}
