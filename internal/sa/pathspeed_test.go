package sa_test

import (
	"math/rand/v2"
	"syscall"
	"testing"
	"time"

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

// askAtRandom returns a function that has a random host ask for its path to another, and answers on the caller's goroutine.
func (s subnet) askAtRandom(t testing.TB, method mad.Method, mask mad.ComponentMask) func() {
	type host struct {
		guid ib.GUID
		lid  ib.LID
	}
	var hosts []host
	for _, id := range s.Ends {
		if !s.OnSwitch(id) {
			hosts = append(hosts, host{s.Port(id).GUID, s.Port(id).Info.LID})
		}
	}
	respond, random := s.server.Responder(), rand.New(rand.NewPCG(1, 0))
	query := &mad.PathRecord{NumPaths: 1, PKey: ib.DefaultPKey, Reversible: true}
	request := mad.NewSARequest(method, query, mask)
	return func() {
		from, to := hosts[random.IntN(len(hosts))], hosts[random.IntN(len(hosts))]
		query.SGID, query.DGID = ib.MakeGID(s.Policy.Prefix, from.guid), ib.MakeGID(s.Policy.Prefix, to.guid)
		query.SLID, query.DLID, query.ServiceID = from.lid, to.lid, (query.ServiceID+1)%8
		mad.Encode(query, request[mad.SAHeaderSize:])
		response := respond(transport.Packet{Peer: transport.Address{LID: from.lid, QP: ib.QP1}, MAD: request})
		if mad.PeekSAHeader(response).RecordWords == 0 {
			t.Fatalf("%x is answered by %x", request, response)
		}
	}
}

func TestNoFormOfPathQueryAllocates(t *testing.T) {
	for _, u := range []setup{{}, {lmc: 2, partitions: threePartitions, qosPolicy: levels}} {
		s := newSubnet(t, u)
		for id := range s.AllNodes() {
			// Go does not allocate a string of one byte, and may keep a short one on the stack.
			copy(s.Node(id).Description[:], "a description that is longer than 32 bytes")
		}
		for _, form := range pathForms {
			ask := s.askAtRandom(t, form.method, form.mask)
			expect(t, "allocations for "+form.name, testing.AllocsPerRun(1, func() {
				for range 100 {
					ask()
				}
			}), 0)
		}
	}
}

// processorTime leaves out the time that a busy machine gives to other programs.
func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkPathRecord goes from a request's bytes to its response's, on 1,024 and 11,664 hosts. It includes making the request.
func BenchmarkPathRecord(b *testing.B) {
	for _, c := range []struct {
		name string
		setup
	}{
		{"Small", setup{shape: "fattree:3x16"}},
		{"Plain", setup{shape: "fattree:3x36"}},
		{"Policy", setup{shape: "fattree:3x36", partitions: threePartitions, qosPolicy: levels}},
	} {
		b.Run(c.name, func(b *testing.B) {
			s := newSubnet(b, c.setup)
			for _, form := range pathForms {
				b.Run(form.name, func(b *testing.B) {
					ask := s.askAtRandom(b, form.method, form.mask)
					b.ReportAllocs()
					before := processorTime(b)
					for b.Loop() {
						ask()
					}
					b.ReportMetric(float64(processorTime(b)-before)/float64(b.N), "cpu-ns/op")
				})
			}
		})
	}
}
