package sa_test

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"weft/internal/fabric"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/plan"
	"weft/internal/policy/partition"
	"weft/internal/sa"
	"weft/internal/sa/satest"
	published "weft/internal/subnet"
	"weft/internal/transport"
	"weft/test/logbuffer"
)

// The hosts of a cluster. The manager and both blue hosts are in one partition, and the red host in another.
const (
	managerHost = iota
	blueHost
	limitedBlueHost
	redHost
	clusterHosts
)

const (
	blueKey, redKey ib.PKey = 0x8001, 0x8002
	rate10, rate40  ib.Rate = 3, 7

	clusterPartitions = "Default=0x7fff, ipoib : ALL;\nblue=1, ipoib : ALL;\nred=2 : ALL;\n"
)

var (
	defaultBroadcast = ib.MakeGID(0xff12401bffff0000, 0xffffffff)
	blueBroadcast    = ib.MakeGID(0xff12401b80010000, 0xffffffff)
)

func hostGUID(host int) ib.GUID { return 0x200001 + 2*ib.GUID(host) }

func hostLID(host int) ib.LID { return ib.LID(host + 1) }

func plainMGID(n int) ib.GID { return ib.MakeGID(0xff12000000000000, ib.GUID(n)) }

// cluster is a Server with a fabric that a test edits and then publishes. Its
// links are QDR with an MTU of 2048, and all but the manager are limited in the default partition.
type cluster struct {
	*sa.Server
	t      testing.TB
	fabric *fabric.InForce
	last   *fabric.Snapshot
	policy plan.Policy
	rules  sa.Rules
	lidMap plan.LIDMap
	log    logbuffer.Buffer
	wire   *reportWire
	mux    *transport.Mux
}

func newCluster(t testing.TB) *cluster {
	c := unpublishedCluster(t, clusterHosts)
	c.publish()
	return c
}

func unpublishedCluster(t testing.TB, hosts int) *cluster {
	c := &cluster{t: t, fabric: fabric.NewInForce(fabric.New()), policy: plan.DefaultPolicy(), rules: sa.DefaultRules(), lidMap: plan.LIDMap{}}
	c.rules.Key, c.fabric.Local = siteKey, 1
	for host := range hosts {
		node := c.fabric.Add(fabric.Node{Info: mad.NodeInfo{Type: ib.Adapter, NodeGUID: hostGUID(host) - 1, NumPorts: 1}}, nil)
		c.fabric.SetReady(hostPort(host), true)
		*c.port(host) = fabric.Port{
			Node: node, Peer: fabric.NoPort, Num: 1, IsEnd: true, GUID: hostGUID(host), PKeys: []ib.PKey{0x7fff, blueKey},
			Info: mad.PortInfo{
				LID: hostLID(host), State: ib.StateActive, MTUCap: ib.MTU4096, NeighborMTU: ib.MTU2048,
				WidthActive: ib.Width4x, SpeedActive: 4, GUIDCap: 12,
			},
		}
	}
	c.port(managerHost).PKeys = []ib.PKey{ib.DefaultPKey, blueKey}
	c.port(limitedBlueHost).PKeys = []ib.PKey{0x7fff, blueKey.Partition()}
	c.port(redHost).PKeys = []ib.PKey{0x7fff, redKey}
	c.setPartitions(clusterPartitions)
	c.wire = &reportWire{responses: make(chan transport.Packet, 1024), closed: make(chan struct{}), deaf: map[ib.LID]bool{}}
	c.mux = transport.NewMux(c.wire)
	c.Server = sa.NewServer(sa.Options{
		Send: c.wire.Send, Log: slog.New(slog.NewTextHandler(&c.log, nil)),
		Reports: c.mux.NewRequester(transport.Limits{Timeout: 200 * time.Millisecond, Retries: 3}),
	})
	return c
}

// run starts the server's goroutines, until the test ends.
func (c *cluster) run() *cluster {
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { _ = c.Run(ctx) })
	running.Go(func() { _ = c.mux.Serve(func(mad.Header, transport.Packet) {}) })
	c.t.Cleanup(func() { stop(); _ = c.wire.Close(); running.Wait() })
	return c
}

func hostPort(host int) fabric.PortID { return fabric.PortID(2*host + 1) }

func (c *cluster) port(host int) *fabric.Port { return c.fabric.Port(hostPort(host)) }

func (c *cluster) gid(host int) ib.GID { return ib.MakeGID(c.policy.Prefix, hostGUID(host)) }

func (c *cluster) setPartitions(text string) {
	c.t.Helper()
	var err error
	c.policy.Partitions, _, err = partition.Parse("partitions", text, partition.Options{QoS: true})
	must(c.t, err)
}

func (c *cluster) setRoom(mlids uint16) {
	c.fabric.Switches = []fabric.Switch{{Info: mad.SwitchInfo{MulticastFDBCap: mlids}}}
}

func (c *cluster) publish() {
	policy, rules := c.policy, c.rules
	c.last = c.last.Next(c.fabric, fabric.Everything)
	c.Publish(&sa.View{View: published.View{Snapshot: c.last, Policy: &policy, LIDMap: c.lidMap}, Rules: &rules})
}

func (c *cluster) plugBlueHost(in bool) {
	c.port(blueHost).IsEnd = in
	c.publish()
}

func (c *cluster) from(host int) *satest.Client { return satest.Direct(c.Answer, hostLID(host)) }

func (c *cluster) trusted() *satest.Client { return c.from(managerHost).WithKey(c.rules.Key) }

func (c *cluster) join(host int, mgid ib.GID, state mad.JoinState) (mad.MCMemberRecord, error) {
	return satest.Set(c.from(host), mad.MCMemberRecord{MGID: mgid, PortGID: c.gid(host), JoinState: state}, mad.MemberJoin)
}

func (c *cluster) leave(host int, mgid ib.GID, state mad.JoinState) (mad.MCMemberRecord, error) {
	return satest.Delete(c.from(host), mad.MCMemberRecord{MGID: mgid, PortGID: c.gid(host), JoinState: state}, mad.MemberJoin)
}

// create makes a group in the blue partition, with the Q_Key of IPoIB.
func (c *cluster) create(host int, mgid ib.GID) (mad.MCMemberRecord, error) {
	return satest.Set(c.from(host), c.founding(host, mgid), mad.MemberCreate)
}

func (c *cluster) founding(host int, mgid ib.GID) mad.MCMemberRecord {
	return mad.MCMemberRecord{MGID: mgid, PortGID: c.gid(host), JoinState: mad.JoinFull, PKey: blueKey, QKey: 0xb1b}
}

// ok is for a request that must succeed.
func (c *cluster) ok(r mad.MCMemberRecord, err error) mad.MCMemberRecord {
	c.t.Helper()
	must(c.t, err)
	return r
}

// members has the last digits of the GUIDs in a group.
func (c *cluster) members(mgid ib.GID) string {
	c.t.Helper()
	var digits []string
	for _, r := range ask(c.t, c.trusted(), mad.MCMemberRecord{MGID: mgid}, mad.MemberMGID) {
		digits = append(digits, r.PortGID.GUID().String()[17:])
	}
	return strings.Join(digits, " ")
}

func (c *cluster) warnings(code fault.Code) int {
	return strings.Count(c.log.String(), "code="+string(code))
}

func statusOf[R any](_ R, err error) mad.Status {
	status, ok := errors.AsType[mad.Status](err)
	if err != nil && !ok {
		panic(err)
	}
	return cmp.Or(status, mad.StatusOK)
}

// reportWire is the manager's port, with hosts behind it that acknowledge Reports unless they are deaf.
type reportWire struct {
	responses chan transport.Packet
	closed    chan struct{}
	// mu guards the rest.
	mu    sync.Mutex
	deaf  map[ib.LID]bool
	heard []heardReport
}

type heardReport struct {
	to     transport.Address
	notice mad.SANotice
}

func (w *reportWire) Send(p transport.Packet) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	header, r := mad.PeekSAHeader(p.MAD), heardReport{to: p.Peer}
	if w.deaf[p.Peer.LID] || header.Method != mad.MethodReport || header.Attr != mad.AttrNotice {
		return nil
	}
	err := mad.Decode(&r.notice, p.MAD[mad.SAHeaderSize:])
	w.heard, header.Method = append(w.heard, r), header.Method.Response()
	w.responses <- transport.Packet{Peer: p.Peer, MAD: mad.Marshal(&header)}
	return err
}

func (w *reportWire) Receive() (transport.Packet, error) {
	select {
	case p := <-w.responses:
		return p, nil
	case <-w.closed:
		return transport.Packet{}, transport.ErrClosed
	}
}

func (w *reportWire) Close() error { close(w.closed); return nil }

func (w *reportWire) setDeaf(host int, deaf bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.deaf[hostLID(host)] = deaf
}

// take has what a LID has heard since the last call.
func (w *reportWire) take(lid ib.LID) (reports []heardReport) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.heard = slices.DeleteFunc(w.heard, func(r heardReport) bool {
		if r.to.LID == lid {
			reports = append(reports, r)
		}
		return r.to.LID == lid
	})
	return reports
}
