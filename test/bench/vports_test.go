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
	"weft/test/judge"
	"weft/test/rig"
)

// functionGUID is that of a host's function. Its tenant goes by the index.
func functionGUID(host, index int) ib.GUID { return 0x0200<<48 | ib.GUID(host)<<16 | ib.GUID(index) }

// vportInfo asks a host's own port.
func (t *trial) vportInfo(port transport.Port, index int) (info mad.VPortInfo) {
	request := mad.NewDirectedSMP("", mad.MethodGet, mad.AttrVPortInfo, mad.VPortModifier(ib.VPortIndex(index), 0))
	t.must(port.Send(transport.Packet{Peer: transport.Directed(), MAD: mad.Marshal(&request)}))
	answer, err := port.Receive()
	t.must(err)
	t.must(mad.Decode(&info, answer.MAD[mad.SMPDataOffset:]))
	return info
}

// measureVPorts gives each host that many functions, and then times one more on some of them.
func measureVPorts(tb testing.TB, f *figures, tree string, functions, rounds int) {
	t, title := newTrialOn(tb, rig.WeftSim(tb, tree), true), fabricTitle(tree)
	defer t.end()
	hosts := hostsOf(t.read())
	var commands, partitions strings.Builder
	partitions.WriteString("Default=0x7fff, ipoib: ALL=limited, ALL_CAS=full;\n")
	for i, host := range hosts {
		fmt.Fprintf(&commands, "Virtualization %v on\n", host)
		for index := 1; index <= functions; index++ {
			fmt.Fprintf(&commands, "VPort %v %d %v\n", host, index, functionGUID(i, index))
			fmt.Fprintf(&partitions, "t%d=%d, ipoib, indx0: %v=full;\n", index, index, functionGUID(i, index))
		}
	}
	for round := range rounds {
		fmt.Fprintf(&partitions, "t1=1, ipoib, indx0: %v=full;\n", functionGUID(round, functions+1))
	}
	t.sim.Console(commands.String())
	t.args = []string{"-P", rig.File(tb, partitions.String())}
	f.addTime(title+": cold start with all functions", true, t.start().took)
	far := hosts[len(hosts)-1]
	farPort := t.attach(far.Node.Description)
	defer farPort.Close()
	before, farLID, slowest := t.read(), t.vportInfo(farPort, 1).LID, time.Duration(0)
	for round := range rounds {
		host := hosts[round*(len(hosts)-1)/rounds]
		port, index := t.attach(host.Node.Description), functions+1
		t.sim.Type(fmt.Sprintf("VPort %v %d %v", host, index, functionGUID(round, index)))
		took := t.until("Active function", func() bool { return t.vportInfo(port, index).State == ib.StateActive })
		// Nothing may be left to write by then.
		t.manager.Signal(syscall.SIGSTOP)
		there := t.sim.Console(fmt.Sprintf("Send %v/%d %d 0x8001", host, index, farLID))
		back := t.sim.Console(fmt.Sprintf("Send %v/1 %d 0x8001", far, t.vportInfo(port, index).LID))
		if t.manager.Signal(syscall.SIGCONT); !strings.Contains(there, ": 1 delivered") || !strings.Contains(back, ": 1 delivered") {
			t.Errorf("the function on %v is Active, and not reachable:\n%s%s", host, there, back)
		}
		t.must(port.Close())
		f.addTime(title+": a new function, until it is Active and reachable", true, took)
		slowest = max(slowest, took)
		t.manager.WaitIdle()
	}
	f.addTime(title+": the slowest of those", true, slowest)
	f.addCount(title+": other routes that have moved", true, movedRoutes(before, t.read()))
	f.addBytes(title+": peak memory", true, t.manager.PeakMemory())
}

// movedRoutes counts the entries that had a port, and have another.
func movedRoutes(before, after *judge.Fabric) (moved int64) {
	for _, node := range before.Nodes {
		now := after.Nodes[slices.IndexFunc(after.Nodes, func(other *judge.Node) bool { return other.GUID == node.GUID })].Table
		for lid, port := range node.Table {
			if port != ib.NoRoute && (lid >= len(now) || now[lid] != port) {
				moved++
			}
		}
	}
	return moved
}

// BenchmarkVPorts prints the table of virtual ports in docs/performance.md.
func BenchmarkVPorts(b *testing.B) {
	var f figures
	measureVPorts(b, &f, "fattree:3x16", 16, 21)
	fmt.Println(&f)
}

func TestTheBenchmarkOfVPortsMeasuresEach(t *testing.T) {
	t.Parallel()
	var f figures
	if measureVPorts(t, &f, "fattree:2x4", 2, 1); len(f.rows) != 5 || f.rows[1].weft[0] <= 0 || f.rows[3].weft[0] != 0 {
		t.Errorf("something is not measured, or routes have moved:%v", &f)
	}
}
