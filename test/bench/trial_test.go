package bench_test

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
	"weft/internal/transport/ibsim"
	"weft/internal/transport/simwire"
	"weft/test/judge"
	"weft/test/rig"
)

// trial is one manager on a new ibsim, on the topology's first node.
type trial struct {
	testing.TB
	isWeft  bool
	sim     *rig.Sim
	host    *rig.Host
	manager *rig.Process
	// args are for weft.
	args []string
	// port is a client's, on the manager's node.
	port transport.Port
}

func newTrial(tb testing.TB, path string, isWeft bool) *trial {
	tb.Helper()
	return newTrialOn(tb, rig.Ibsim(tb, path), isWeft)
}

func newTrialOn(tb testing.TB, sim *rig.Sim, isWeft bool) *trial {
	tb.Helper()
	t := &trial{TB: tb, isWeft: isWeft, sim: sim}
	t.host, t.port = t.sim.On(""), t.attach("")
	return t
}

func (t *trial) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t *trial) attach(node string) transport.Port {
	port, err := ibsim.Open(ibsim.Options{SocketName: t.sim.SocketName, Host: node})
	t.must(err)
	return port
}

func (t *trial) end() {
	if _ = t.port.Close(); t.manager != nil {
		t.manager.Kill()
	}
	t.sim.Kill()
}

func (t *trial) read() *judge.Fabric {
	f, err := judge.Read(t.port)
	t.must(err)
	return f
}

// until is how long a condition takes to hold.
func (t *trial) until(what string, holds func() bool) time.Duration {
	t.Helper()
	began := time.Now()
	for !holds() {
		if time.Sleep(time.Millisecond); time.Since(began) > *limitFlag {
			t.Fatalf("no %s within %v:\n%s", what, *limitFlag, t.manager.Tail())
		}
	}
	return time.Since(began)
}

func (t *trial) timesUp() int { return strings.Count(t.manager.Log(), "SUBNET UP") }

// coldStart is what it took to reach SUBNET UP.
type coldStart struct {
	took, cpu, simCPU time.Duration
	mads              int64
}

func (t *trial) start() (c coldStart) {
	rig.Weft(t)
	cpu, read := t.sim.CPU(), t.sim.BytesRead()
	if t.isWeft {
		t.manager = t.host.Weft(t.args...)
	} else {
		t.manager = t.host.OpenSM("-R", "ftree", "-n", "32")
	}
	c.took = t.until("SUBNET UP", func() bool { return t.timesUp() > 0 })
	c.cpu, c.simCPU, c.mads = t.manager.CPU(), t.sim.CPU()-cpu, (t.sim.BytesRead()-read)/simwire.DataSize
	t.manager.WaitIdle()
	return c
}

// cable is a leaf's last uplink.
type cable struct {
	leaf string
	port ib.PortNum
	// without is the fabric as it is read with the cable pulled, for directed routes that do without it.
	without *judge.Fabric
}

func (c *cable) String() string { return fmt.Sprintf("%q[%d]", c.leaf, c.port) }

// findCable comes before the manager starts.
func (t *trial) findCable(leaf string) *cable {
	c := &cable{leaf: leaf, port: ib.PortNum(len(t.read().Node(leaf).Ports) - 1)}
	t.sim.Console("Unlink " + c.String())
	c.without = t.read()
	t.sim.Console("ReLink " + c.String())
	return c
}

// pull times a repair, from the console command until every (leaf, host) route that used the cable is seen to arrive.
// A few routes are watched. When those arrive, the manager and the clock are stopped while all are read.
func (t *trial) pull(c *cable, before *judge.Fabric) (took time.Duration, routes int) {
	broken := before.RoutesOver(before.Node(c.leaf).Ports[c.port])
	return t.timeRepair("Unlink "+c.String(), c.without, broken, []judge.Route{broken[0], broken[len(broken)/2], broken[len(broken)-1]}), len(broken)
}

func (t *trial) timeRepair(commands string, without *judge.Fabric, broken, watched []judge.Route) (took time.Duration) {
	probe := judge.NewProbe(without, t.port)
	arrive := func(routes ...judge.Route) bool {
		all, err := probe.AllArrive(routes)
		t.must(err)
		return all
	}
	t.sim.Type(commands)
	for step := time.Millisecond; ; step *= 2 {
		took += t.until("repair", func() bool { return arrive(watched...) })
		t.manager.Signal(syscall.SIGSTOP)
		repaired, began := arrive(broken...), time.Now()
		if t.manager.Signal(syscall.SIGCONT); repaired {
			t.manager.WaitIdle()
			return took
		}
		time.Sleep(step)
		if took += time.Since(began); took > *limitFlag {
			t.Fatalf("the routes were not repaired:\n%s", t.manager.Tail())
		}
	}
}

// reboot takes a host away, and times its return from the link's coming up until its port is Active.
func (t *trial) reboot(host string) time.Duration {
	port := t.attach(host)
	defer port.Close()
	request := mad.NewDirectedSMP("", mad.MethodGet, mad.AttrPortInfo, 1)
	isActive := func() bool {
		t.must(port.Send(transport.Packet{Peer: transport.Directed(), MAD: mad.Marshal(&request)}))
		answer, err := port.Receive()
		t.must(err)
		var info mad.PortInfo
		t.must(mad.Decode(&info, answer.MAD[mad.SMPDataOffset:]))
		return info.State == ib.StateActive
	}
	ups := t.timesUp()
	t.sim.Console(fmt.Sprintf("Clear %q", host))
	t.until("sweep", func() bool { return t.timesUp() > ups })
	if t.manager.WaitIdle(); isActive() {
		t.Fatal(host, "has not been reset")
	}
	t.sim.Type(fmt.Sprintf("ReLink %q", host))
	took := t.until("Active port", isActive)
	t.manager.WaitIdle()
	return took
}

func hostsOf(f *judge.Fabric) []*judge.Port {
	return slices.DeleteFunc(f.Endpoints(), func(p *judge.Port) bool { return !p.IsHost() })
}
