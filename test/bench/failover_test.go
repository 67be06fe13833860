package bench_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"weft/internal/api"
	"weft/internal/api/client"
	"weft/internal/api/control"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa/satest"
	"weft/internal/sim"
	"weft/internal/transport"
	"weft/test/rig"
)

// member is one of the two wefts of a subnet.
type member struct {
	*rig.Process
	node string
	host *rig.Host
	lid  ib.LID
}

// wire is what the simulated devices see of the managers.
type wire struct {
	mu sync.Mutex
	// polled is when the first plain Get of SMInfo reached victim.
	victim string
	polled time.Time
	// named has when each end port first got a Set with successor as its master's LID.
	successor ib.LID
	named     map[string]time.Time
}

func (w *wire) see(e sim.Exchange) sim.Verdict {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	// The Gets of the copy have a modifier.
	case e.SMP.Attr == mad.AttrSMInfo && e.SMP.Method == mad.MethodGet && e.SMP.Modifier == 0 && e.Node == w.victim && w.polled.IsZero():
		w.polled = time.Now()
	case e.SMP.Attr == mad.AttrPortInfo && e.SMP.Method == mad.MethodSet && w.named[e.Node].IsZero():
		var info mad.PortInfo
		if mad.Decode(&info, e.SMP.Data[:]) == nil && info.MasterSMLID == w.successor {
			w.named[e.Node] = time.Now()
		}
	}
	return sim.Deliver
}

func (w *wire) with(use func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	use()
}

// pair is a subnet with two wefts, at its far ends.
type pair struct {
	*subnet
	wire            wire
	master, standby *member
	// priority is that of the manager which was started last.
	priority int
	// joined has the answers to the hosts' joins.
	joined []mad.MCMemberRecord
}

func (p *pair) until(what string, condition func() bool) {
	p.Helper()
	for began := time.Now(); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > *limitFlag {
			p.Fatalf("%s did not happen within %v:\n%s\n%s", what, *limitFlag, p.master.Tail(), p.standby.Tail())
		}
	}
}

func (p *pair) lidOf(node string) ib.LID {
	state, err := p.InspectNode(node)
	p.must(err)
	return state.Ports[1].Info.LID
}

func (p *pair) settle() {
	p.master.WaitIdle()
	p.standby.WaitIdle()
}

// startStandby returns when the master says that the standby has a copy.
func (p *pair) startStandby() {
	if p.priority--; p.priority < 0 {
		p.Fatal("too many runs: each standby needs a lower priority than the last")
	}
	p.standby.Process = p.standby.host.Weft("-p", strconv.Itoa(p.priority), "-s", "0")
	master := client.Client{Socket: control.List([]string{p.master.host.CacheDir})[0].Path}
	p.until("the copy", func() bool {
		time.Sleep(100 * time.Millisecond)
		status, err := client.Get[api.Status](p.Context(), master, "status", nil)
		p.must(err)
		for _, m := range status.Managers {
			if m.Copy == "current" {
				return true
			}
		}
		return false
	})
}

// asker sends a path query each millisecond, and never repeats one.
type asker struct {
	port  *sim.Attachment
	done  atomic.Bool
	tasks sync.WaitGroup
	// The goroutines own these until stop. first is when the first path came from each LID.
	sent, answered int64
	first          map[ib.LID]time.Time
}

// ask sends to one LID, or for zero to the master that the host's port names.
func (p *pair) ask(to ib.LID) *asker {
	from, other := p.attach(p.hosts[len(p.hosts)/2]), p.lidOf(p.hosts[1].ID)
	a := &asker{port: from.port, first: map[ib.LID]time.Time{}}
	a.tasks.Go(func() {
		for ; !a.done.Load(); time.Sleep(time.Millisecond) {
			own := a.port.PortInfo(0)
			request := mad.NewSARequest(mad.MethodGet, &mad.PathRecord{SLID: own.LID, DLID: other}, mad.PathSLID|mad.PathDLID)
			header := mad.PeekSAHeader(request)
			a.sent++
			header.TID = mad.TID(a.sent)
			mad.Encode(&header, request)
			from.sa.LID = cmp.Or(to, own.MasterSMLID)
			_ = a.port.Send(transport.Packet{Peer: from.sa, MAD: request}) // It then counts as lost.
		}
		time.Sleep(time.Second)
		_ = a.port.Close()
	})
	a.tasks.Go(func() {
		for {
			packet, err := a.port.Receive()
			if err != nil {
				return
			}
			if !packet.Undelivered && mad.PeekSAHeader(packet.MAD).Status == mad.StatusOK {
				if a.answered++; a.first[packet.Peer.LID].IsZero() {
					a.first[packet.Peer.LID] = time.Now()
				}
			}
		}
	})
	p.Cleanup(a.stop)
	return a
}

func (a *asker) stop() {
	a.done.Store(true)
	a.tasks.Wait()
}

// lostMembers asks the master's SA for each membership that was granted. The simulator's sockets carry no table of many packets.
func (p *pair) lostMembers() int64 {
	from := p.attach(p.hosts[1])
	defer from.port.Close()
	sa := satest.New(from.port, p.master.lid).WithKey(1)
	sa.Timeout = *limitFlag
	var lost atomic.Int64
	var queries errgroup.Group
	queries.SetLimit(16)
	for _, member := range p.joined {
		queries.Go(func() error {
			got, err := satest.Get(sa, member, mad.MemberMGID|mad.MemberPortGID)
			if err != nil || got.MLID != member.MLID || got.PortGID != member.PortGID || got.JoinState != member.JoinState {
				lost.Add(1)
			}
			return nil
		})
	}
	p.must(queries.Wait())
	return lost.Load()
}

// change has the moments of a change of master.
type change struct {
	// The old master's port comes last, with its other settings, and does not count for othersNamed.
	began, othersNamed, oldNamed time.Time
	asker                        *asker
	// cpu is the new master's processor time, until cause has returned and the other ports name it.
	cpu time.Duration
}

// changeMaster has the standby become master by cause, and wants the hosts to notice nothing else. A host asks the SA at a LID meanwhile.
func (p *pair) changeMaster(title string, asked ib.LID, cause func()) (c change) {
	p.settle()
	before, sets := p.Inspect(), p.Stats().SetsByAttr
	ups, cpu := timesUp(p.standby.Process), p.standby.CPU()
	p.wire.with(func() {
		p.wire.victim, p.wire.polled, p.wire.successor, p.wire.named = p.master.node, time.Time{}, p.standby.lid, map[string]time.Time{}
	})
	p.Intercept(p.wire.see)
	defer p.Intercept(nil)
	c.asker, c.began = p.ask(asked), time.Now()
	cause()
	p.until("the takeover", func() (done bool) {
		p.wire.with(func() { done = len(p.wire.named) >= len(before)-1 })
		return done
	})
	c.cpu = p.standby.CPU() - cpu
	p.until("the new master's sweep", func() bool { return timesUp(p.standby.Process) > ups })
	c.asker.stop()
	p.standby.WaitIdle()
	var lft, mft, reregisters int64
	for i, node := range p.Inspect() {
		old, end := before[i], 1
		if node.NodeInfo.Type == ib.Switch {
			end = 0
		}
		for lid := range max(len(old.LFT), len(node.LFT)) {
			if lid >= min(len(old.LFT), len(node.LFT)) || old.LFT[lid] != node.LFT[lid] {
				lft++
			}
		}
		either := map[ib.LID][]ib.PortNum{}
		maps.Copy(either, old.MFT)
		maps.Copy(either, node.MFT)
		for mlid := range either {
			if !slices.Equal(old.MFT[mlid], node.MFT[mlid]) {
				mft++
			}
		}
		reregisters += int64(node.Ports[end].Reregisters - old.Ports[end].Reregisters)
		if lid := node.Ports[end].Info.MasterSMLID; lid != p.standby.lid {
			p.Fatalf("%s: %s names LID %d as its master", title, node.ID, lid)
		}
	}
	p.wire.with(func() {
		c.oldNamed = p.wire.named[p.master.node]
		delete(p.wire.named, p.master.node)
		c.othersNamed = slices.MaxFunc(slices.Collect(maps.Values(p.wire.named)), time.Time.Compare)
	})
	p.master, p.standby = p.standby, p.master
	p.wantNone(title+": LFT entries changed", lft)
	p.wantNone(title+": MFT entries changed", mft)
	p.wantNone(title+": group members lost", p.lostMembers())
	p.wantNone(title+": ports told to register again", reregisters)
	p.figures.addCount(title+": blocks of LFTs written", true, int64(p.Stats().SetsByAttr[mad.AttrLinearTable]-sets[mad.AttrLinearTable]))
	return c
}

func (p *pair) wantNone(title string, count int64) {
	if p.figures.addCount(title, true, count); count != 0 {
		p.Errorf("%s: %d\n%s\n%s", title, count, p.master.Tail(), p.standby.Tail())
	}
}

func (p *pair) addNamed(title string, from time.Time, c change) {
	p.figures.addTime(title+" until the other ports name the new master", true, c.othersNamed.Sub(from))
	p.figures.addTime(title+" until the old master's port does", true, c.oldNamed.Sub(from))
}

func (p *pair) handOver(title string, cause func()) {
	c := p.changeMaster(title, 0, cause)
	p.addNamed(title+":", c.began, c)
	p.figures.addCount(title+": SA requests sent", true, c.asker.sent)
	p.wantNone(title+": SA requests lost or refused", c.asker.sent-c.asker.answered)
}

// kill takes the standby's first poll of the dead master for the evidence.
func (p *pair) kill() {
	c := p.changeMaster("Kill", p.standby.lid, p.master.Kill)
	var polled time.Time
	p.wire.with(func() { polled = p.wire.polled })
	answered := c.asker.first[p.master.lid]
	if polled.IsZero() || answered.Before(polled) {
		p.Fatalf("the poll came at %v, and the first answer at %v", polled, answered)
	}
	p.figures.addTime("Kill: until the standby's poll", true, polled.Sub(c.began))
	p.figures.addTime("Kill: from the poll to the SA's first answer", true, answered.Sub(polled))
	p.addNamed("Kill: from the poll", polled, c)
	p.figures.addTime("Kill: the new master's processor time until the other ports name it", true, c.cpu)
}

func timesUp(manager *rig.Process) int { return strings.Count(manager.Log(), "SUBNET UP") }

// measureFailover has the mastership go back and forth, with every host in its IPoIB groups.
func measureFailover(tb testing.TB, tree string, kills int, show func(table string)) {
	p := &pair{subnet: newSubnet(tb, tree, sim.Options{}), priority: 14}
	// Timed sweeps would come into some of the figures and not into others.
	p.start("SUBNET UP", "-p", strconv.Itoa(p.priority), "-s", "0")
	last := p.hosts[len(p.hosts)-1].ID
	p.master = &member{p.manager, p.hosts[0].ID, p.home, p.lidOf(p.hosts[0].ID)}
	p.standby = &member{p.manager, last, p.On(last), p.lidOf(last)}
	for mlid, members := range p.storm().members {
		for _, h := range members {
			p.joined = append(p.joined, h.answers[slices.IndexFunc(h.answers, func(a joinAnswer) bool { return a.group.MLID == mlid })].group)
		}
	}
	p.figures = &figures{}
	defer func() { show(p.table("Failover")) }()
	p.figures.addCount("Group members", true, int64(len(p.joined)))

	began := time.Now()
	p.startStandby()
	p.figures.addTime("From the standby's start until it has a copy", true, time.Since(began))
	p.figures.addBytes("The standby's peak memory", true, p.standby.PeakMemory())
	p.figures.addBytes("The master's peak memory", true, p.master.PeakMemory())

	for range kills {
		p.kill()
		p.startStandby()
	}
	p.handOver("SIGTERM", func() { p.must(p.master.Stop()) })
	p.startStandby()
	p.handOver("weft priority", func() { p.standby.host.Command("priority", "15") })
}

// BenchmarkFailover prints the table of failovers in docs/performance.md.
func BenchmarkFailover(b *testing.B) {
	measureFailover(b, *largeFlag, *runsFlag, func(table string) { fmt.Println(table) })
}

func TestTheBenchmarkOfFailoversLosesNothing(t *testing.T) {
	t.Parallel()
	measureFailover(t, "fattree:3x6", 1, func(table string) { t.Log(table) })
}
