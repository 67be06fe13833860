package sa_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"weft/internal/config"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa"
	"weft/internal/transport"
	"weft/test/rig"
)

// running is a Server whose replies wait at a gate, so that a backlog builds up.
type running struct {
	*sa.Server
	gate chan struct{}
	// mu guards replies, for the server's goroutines.
	mu      sync.Mutex
	replies []reply
}

type reply struct {
	to     transport.Address
	header mad.SAHeader
	size   int
}

// run serves until the test ends. Only the replies that held selects wait for the gate.
func (s subnet) run(t *testing.T, held func(mad.SAHeader) bool) *running {
	r := &running{gate: make(chan struct{})}
	r.Server = s.newServer(sa.Options{Send: func(p transport.Packet) error {
		header := mad.PeekSAHeader(p.MAD)
		if held(header) {
			<-r.gate
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.replies = append(r.replies, reply{p.Peer, header, len(p.MAD)})
		return nil
	}})
	go func() { _ = r.Run(t.Context()) }()
	return r
}

func isTable(h mad.SAHeader) bool {
	return h.Method == mad.MethodGetTableResp && h.Status == mad.StatusOK
}

func TestRequestersTakeTurnsAndTheExcessGetsNoAnswer(t *testing.T) {
	s := newSubnet(t, setup{lmc: 1})
	synctest.Test(t, func(t *testing.T) {
		r, nodes := s.run(t, isTable), mad.NewSARequest(mad.MethodGetTable, &mad.NodeRecord{}, 0)
		r.Accept(s.packet("H1", nodes))
		synctest.Wait()
		for i := range 1024 + 10 {
			p := s.packet("H1", nodes)
			p.Peer.LID += ib.LID(i % 2)
			r.Accept(p)
		}
		r.Accept(s.packet("H2", nodes))
		synctest.Wait()
		expect(t, "refusals", len(r.replies), 0)
		expect(t, "requests counted as busy", r.Responses()[mad.AttrNodeRecord][sa.Busy], 10)
		close(r.gate)
		synctest.Wait()
		answers := r.replies
		expect(t, "answers", len(answers), 1+1024+1)
		expect(t, "H2's place", slices.IndexFunc(answers, func(a reply) bool { return a.to.LID == s.lid("H2") }), 2)
	})
}

func TestARequestWaitsForTheFirstView(t *testing.T) {
	s := newSubnet(t, setup{})
	path := s.packet("H1", mad.NewSARequest(mad.MethodGet, &mad.PathRecord{SGID: s.gid("H1"), DGID: s.gid("H2")}, byGIDs))
	synctest.Test(t, func(t *testing.T) {
		r := s.run(t, isTable)
		view := r.View()
		r.Publish(nil)
		r.Receive(path)
		time.Sleep(time.Minute)
		r.Receive(path)
		time.Sleep(3 * time.Second)
		expect(t, "replies without a view", len(r.replies), 0)
		r.Publish(view)
		synctest.Wait()
		if len(r.replies) != 1 || r.replies[0].header.Status != mad.StatusOK {
			t.Errorf("the replies are %+v, want the path for the later request", r.replies)
		}
		expect(t, "requests counted as busy", r.Responses()[mad.AttrPathRecord][sa.Busy], 1)
	})
}

func TestCostlyRequestsDoNotTakeTheSAsTime(t *testing.T) {
	s := newSubnet(t, setup{})
	synctest.Test(t, func(t *testing.T) {
		answered := make(chan struct{})
		server := s.newServer(sa.Options{Send: func(p transport.Packet) error {
			if p.Peer.LID == s.lid("H1") {
				time.Sleep(100 * time.Millisecond)
			} else {
				time.Sleep(time.Millisecond)
				answered <- struct{}{}
			}
			return nil
		}})
		go func() { _ = server.Run(t.Context()) }()
		nodes, began := mad.NewSARequest(mad.MethodGetTable, &mad.NodeRecord{}, 0), time.Now()
		for range 20 {
			server.Accept(s.packet("H1", nodes))
		}
		for range 500 {
			server.Accept(s.packet("H2", nodes))
			<-answered
		}
		if took := time.Since(began); took > time.Second {
			t.Errorf("half a second of H2's work took %v of the simulated clock", took)
		}
		time.Sleep(time.Minute)
		expect(t, "answers", server.Responses()[mad.AttrNodeRecord][sa.Answered], 520)
	})
}

func TestARequestThatWaitedTooLongIsDropped(t *testing.T) {
	s := newSubnet(t, setup{})
	for limit, want := range map[string]int{"0": 3, "3000": 3, "1000": 2} {
		cfg, _, err := config.Load(rig.File(t, "max_msg_fifo_timeout "+limit), nil)
		must(t, err)
		s.Rules = &cfg.SA
		synctest.Test(t, func(t *testing.T) {
			r, nodes := s.run(t, isTable), s.packet("H1", mad.NewSARequest(mad.MethodGetTable, &mad.NodeRecord{}, 0))
			r.Accept(nodes)
			r.Accept(nodes)
			time.Sleep(2 * time.Second)
			r.Accept(nodes)
			close(r.gate)
			synctest.Wait()
			expect(t, "answers with a limit of "+limit, len(r.replies), want)
		})
	}
}

func TestTablesDoNotHoldUpPaths(t *testing.T) {
	s := newSubnet(t, setup{lmc: 6})
	pair := mad.PathRecord{SGID: s.gid("H1"), DGID: s.gid("H2")}
	synctest.Test(t, func(t *testing.T) {
		r := s.run(t, isTable)
		r.Accept(s.packet("H1", mad.NewSARequest(mad.MethodGetTable, &pair, byGIDs)))
		r.Accept(s.packet("H1", mad.NewSARequest(mad.MethodGetTable, &mad.NodeRecord{}, 0)))
		p := s.packet("H2", mad.NewSARequest(mad.MethodGet, &pair, byGIDs))
		p.Peer.PKeyIndex, p.Peer.SL, p.Peer.HasGlobal, p.Peer.Global.GID = 3, 2, true, s.gid("H2")
		r.Accept(p)
		clear(p.MAD)
		synctest.Wait()
		if len(r.replies) != 1 || r.replies[0].to != p.Peer || r.replies[0].header.Status != mad.StatusOK {
			t.Errorf("the replies are %+v", r.replies)
		}
		close(r.gate)
		synctest.Wait()
		if !slices.ContainsFunc(r.replies, func(a reply) bool { return a.size == mad.SAHeaderSize+64*64*64 }) {
			t.Errorf("none of %+v has a path for each pair of LIDs", r.replies)
		}
	})
}

// pathRoundTrip returns a function that has a running Server answer one path query.
func pathRoundTrip(t testing.TB, layered bool) func() {
	s := newSubnet(t, setup{partitions: threePartitions, qosPolicy: "qos-ulps\ndefault: 0\nany, service-id 7: 3\nend-qos-ulps"})
	if layered {
		s.layer(0)
	}
	status := make(chan mad.Status)
	server := s.newServer(sa.Options{Send: func(p transport.Packet) error { status <- mad.PeekSAHeader(p.MAD).Status; return nil }})
	ctx, stop := context.WithCancel(context.Background())
	t.Cleanup(stop)
	go func() { _ = server.Run(ctx) }()
	p := s.packet("H0", mad.NewSARequest(mad.MethodGet, &mad.PathRecord{SGID: s.gid("H0"), DGID: s.gid("H2")}, byGIDs))
	return func() {
		server.Accept(p)
		if got := <-status; got != mad.StatusOK {
			t.Fatal(got)
		}
	}
}

func TestAPathQueryAllocatesNothing(t *testing.T) {
	expect(t, "allocations", testing.AllocsPerRun(1000, pathRoundTrip(t, false)), 0)
	expect(t, "allocations with VLs", testing.AllocsPerRun(1000, pathRoundTrip(t, true)), 0)
}
