package sa_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

// pathForms are the ways in which hosts ask for one path.
var pathForms = []struct {
	name   string
	method mad.Method
	mask   mad.ComponentMask
}{
	{"GetByGID", mad.MethodGet, byGIDs | mad.PathNumPaths | mad.PathPKey | mad.PathReversible | mad.PathServiceID},
	{"GetByLID", mad.MethodGet, byLIDs},
	{"TableByGID", mad.MethodGetTable, byGIDs | mad.PathNumPaths | mad.PathReversible},
	{"TableByLID", mad.MethodGetTable, byLIDs | mad.PathNumPaths | mad.PathReversible},
}

// randomPaths has hosts ask for their paths to other hosts.
func (s subnet) randomPaths(count int, method mad.Method, mask mad.ComponentMask) []transport.Packet {
	hosts := slices.DeleteFunc(slices.Clone(s.Ends), s.OnSwitch)
	random := rand.New(rand.NewPCG(1, 0))
	pick := func() *fabric.Port { return &s.Ports[hosts[random.IntN(len(hosts))]] }
	requests := make([]transport.Packet, count)
	for i := range requests {
		from, to := pick(), pick()
		query := mad.PathRecord{
			SGID: ib.MakeGID(s.Policy.Prefix, from.GUID), DGID: ib.MakeGID(s.Policy.Prefix, to.GUID), SLID: from.Info.LID, DLID: to.Info.LID,
			NumPaths: 1, PKey: ib.DefaultPKey, Reversible: true, ServiceID: uint64(i % 8),
		}
		requests[i] = transport.Packet{Peer: transport.Address{LID: from.Info.LID, QP: ib.QP1}, MAD: mad.NewSARequest(method, &query, mask)}
	}
	return requests
}

// askInTurn returns a function that has the next of the requests answered, on the caller's goroutine.
func (s subnet) askInTurn(t testing.TB, requests []transport.Packet) func() {
	respond, next := s.server.Responder(), 0
	return func() {
		const status = 4
		if response := respond(requests[next]); len(response) <= mad.SAHeaderSize || response[status]|response[status+1] != 0 {
			t.Fatalf("%x is answered by %x", requests[next].MAD, response)
		}
		if next++; next == len(requests) {
			next = 0
		}
	}
}

func TestNoFormOfPathQueryAllocates(t *testing.T) {
	for _, u := range []setup{{}, {lmc: 2, partitions: threePartitions, qosPolicy: levels}} {
		s := newSubnet(t, u)
		for id := range s.Nodes {
			// Go does not allocate a string of one byte, and may keep a short one on the stack.
			copy(s.Nodes[id].Description[:], "a description that is longer than 32 bytes")
		}
		for _, form := range pathForms {
			ask := s.askInTurn(t, s.randomPaths(100, form.method, form.mask))
			expect(t, "allocations for "+form.name, testing.AllocsPerRun(1, func() {
				for range 100 {
					ask()
				}
			}), 0)
		}
	}
}

// BenchmarkPathRecord goes from a request's bytes to its response's, on 11,664 hosts.
func BenchmarkPathRecord(b *testing.B) {
	for _, c := range []struct {
		name string
		setup
	}{{"Plain", setup{}}, {"Policy", setup{partitions: threePartitions, qosPolicy: levels}}} {
		b.Run(c.name, func(b *testing.B) {
			c.shape = "fattree:3x36"
			s := newSubnet(b, c.setup)
			for _, form := range pathForms {
				b.Run(form.name, func(b *testing.B) {
					// So many pairs read more of the forwarding tables than a processor's caches hold.
					ask := s.askInTurn(b, s.randomPaths(1<<18, form.method, form.mask))
					b.ReportAllocs()
					for b.Loop() {
						ask()
					}
				})
			}
		})
	}
}
