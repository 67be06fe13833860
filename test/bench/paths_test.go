package bench_test

import (
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
	"weft/test/judge"
)

// pathClient asks for paths between random hosts, from the manager's node, so that no pulled cable is in its way.
type pathClient struct {
	*trial
	port   transport.Port
	hosts  []*judge.Port
	random *rand.Rand
}

func (t *trial) newPathClient(f *judge.Fabric) *pathClient {
	return &pathClient{t, t.attach(""), hostsOf(f), rand.New(rand.NewPCG(1, 0))}
}

func (c *pathClient) send(tid int, byGID bool) {
	from, to := c.hosts[c.random.IntN(len(c.hosts))], c.hosts[c.random.IntN(len(c.hosts))]
	query, mask := mad.PathRecord{SLID: from.Info.LID, DLID: to.Info.LID}, mad.PathSLID|mad.PathDLID
	if byGID {
		query, mask = mad.PathRecord{SGID: ib.MakeGID(ib.DefaultPrefix, from.GUID), DGID: ib.MakeGID(ib.DefaultPrefix, to.GUID)}, mad.PathSGID|mad.PathDGID
	}
	request := mad.NewSARequest(mad.MethodGet, &query, mask)
	header := mad.PeekSAHeader(request)
	header.TID = mad.TID(tid)
	mad.Encode(&header, request)
	c.must(c.port.Send(transport.Packet{Peer: transport.Address{LID: from.Info.MasterSMLID, QP: ib.QP1}, MAD: request}))
}

// receive reports whether the answer has a path.
func (c *pathClient) receive() (tid int, found bool, err error) {
	packet, err := c.port.Receive()
	var header mad.Header
	if err == nil {
		err = mad.Decode(&header, packet.MAD)
	}
	return int(uint32(header.TID)), !packet.Undelivered && header.Status == mad.StatusOK, err
}

// costs are the manager's processor time for each of many queries. The two kinds take turns, as the machine's speed drifts.
func (c *pathClient) costs(queries int) (byGID, byLID time.Duration) {
	const rounds = 10
	for range rounds {
		byGID += c.cost(queries/rounds, true)
		byLID += c.cost(queries/rounds, false)
	}
	return byGID / rounds, byLID / rounds
}

// cost keeps 8 queries in flight.
func (c *pathClient) cost(queries int, byGID bool) time.Duration {
	const inFlight = 8
	defer time.AfterFunc(*limitFlag, func() { _ = c.port.Close() }).Stop()
	before := c.manager.CPU()
	for i := range queries + inFlight {
		if i >= inFlight {
			if _, found, err := c.receive(); !found || err != nil {
				c.Fatalf("a query got no path: %v\n%s", err, c.manager.Tail())
			}
		}
		if i < queries {
			c.send(i, byGID)
		}
	}
	return (c.manager.CPU() - before) / time.Duration(queries)
}

// latency is the 99th percentile of queries that are due each millisecond while work runs, and closes the client.
// It counts from when a query was due, and one that gets no path has waited to the end.
func (c *pathClient) latency(work func()) time.Duration {
	var tasks sync.WaitGroup
	var done atomic.Bool
	began, answered, sent := time.Now(), map[int]time.Duration{}, 0
	tasks.Go(func() {
		for ; !done.Load(); sent++ {
			time.Sleep(time.Duration(sent)*time.Millisecond - time.Since(began))
			c.send(sent, true)
		}
		time.Sleep(time.Second)
		_ = c.port.Close()
	})
	tasks.Go(func() {
		for {
			tid, found, err := c.receive()
			if err != nil {
				return
			}
			if found {
				answered[tid] = time.Since(began)
			}
		}
	})
	func() {
		defer tasks.Wait()
		defer done.Store(true)
		work()
	}()
	waits := make([]time.Duration, sent)
	for tid := range waits {
		at, ok := answered[tid]
		if !ok {
			at = time.Since(began)
		}
		waits[tid] = at - time.Duration(tid)*time.Millisecond
	}
	slices.Sort(waits)
	return waits[len(waits)*99/100]
}
