package ibsim

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
	"weft/internal/transport/simwire"
	"weft/test/expect"
)

const twoHosts = `Hca 1 "H1"
[1] "S1"[1]

Hca 1 "H2"
[1] "S1"[2]

Switch 4 "S1"
[1] "H1"[1]
[2] "H2"[1]
`

var simulators atomic.Int32

func newSocketName() string { return fmt.Sprintf("weft-ibsim-%d-%d", os.Getpid(), simulators.Add(1)) }

// startIBSim runs Debian's ibsim. It is not ready yet on return, so each Open also tests the wait for it.
func startIBSim(t testing.TB) (name string, stop func()) {
	t.Helper()
	if _, err := exec.LookPath("ibsim"); err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatal(err)
		}
		t.Skip("ibsim is not installed (Debian package ibsim-utils)")
	}
	file := filepath.Join(t.TempDir(), "fabric.net")
	check(t, os.WriteFile(file, []byte(twoHosts), 0o600))
	name = newSocketName()
	cmd := exec.CommandContext(t.Context(), "ibsim", "-s", "-n", file)
	cmd.Env = append(os.Environ(), "IBSIM_SOCKNAME="+name)
	cmd.Cancel = func() error { return nil } // ports close first
	check(t, cmd.Start())
	stop = sync.OnceFunc(func() {
		check(t, cmd.Process.Kill())
		_ = cmd.Wait()
	})
	t.Cleanup(stop)
	return name, stop
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var wantError = expect.Error

func mustOpen(t testing.TB, name, host string, role transport.Role) transport.Port {
	t.Helper()
	p, err := Open(Options{SocketName: name, Host: host, Role: role})
	check(t, err)
	t.Cleanup(func() { check(t, p.Close()) })
	return p
}

func get(route mad.Route, attr mad.AttrID) transport.Packet {
	smp := mad.NewDirectedSMP(route, mad.MethodGet, attr, 0)
	return transport.Packet{Peer: transport.Directed(), MAD: mad.Marshal(&smp)}
}

func exchange(t testing.TB, p transport.Port, request transport.Packet) transport.Packet {
	t.Helper()
	check(t, p.Send(request))
	reply, err := p.Receive()
	check(t, err)
	return reply
}

func read(t *testing.T, p transport.Port, route mad.Route, into mad.Attribute) {
	t.Helper()
	var smp mad.SMP
	check(t, mad.Decode(&smp, exchange(t, p, get(route, into.ID())).MAD))
	check(t, mad.Decode(into, smp.Data[:]))
}

func isSM(t *testing.T, p transport.Port) bool {
	t.Helper()
	var info mad.PortInfo
	read(t, p, "", &info)
	return info.CapMask.Has(mad.CapIsSM)
}

func TestAttachesToTheNamedHost(t *testing.T) {
	name, _ := startIBSim(t)
	for host, want := range map[string]string{"": "H1", "H2": "H2", "S1": "S1"} {
		var got mad.NodeDescription
		read(t, mustOpen(t, name, host, transport.Client), "", &got)
		if got.String() != want {
			t.Errorf("host %q is node %q, want %q", host, got.String(), want)
		}
	}
}

func TestPacketWithNoWayComesBack(t *testing.T) {
	name, _ := startIBSim(t)
	p := mustOpen(t, name, "H1", transport.Client)
	if reply := exchange(t, p, get("\x01\x02", mad.AttrNodeInfo)); reply.Undelivered || reply.Peer != transport.Directed() {
		t.Errorf("over a cable: %+v", reply)
	}
	if reply := exchange(t, p, get("\x01\x03", mad.AttrNodeInfo)); !reply.Undelivered {
		t.Errorf("out of an empty port: %+v", reply)
	}
}

func TestOpenSaysWhatIsWrong(t *testing.T) {
	name, _ := startIBSim(t)
	_, err := Open(Options{SocketName: name, Host: "H3"})
	wantError(t, err, `no node with the id or description "H3"`)
	_, err = Open(Options{SocketName: name, Host: strings.Repeat("h", 32)})
	wantError(t, err, "too long")
	_, err = Open(Options{SocketName: strings.Repeat("s", 200)})
	wantError(t, err, "too long")
	_, err = open(Options{SocketName: newSocketName()}, timing{})
	wantError(t, err, "start `weft sim")

	for range simwire.Slots {
		mustOpen(t, name, "H1", transport.Client)
	}
	for _, host := range []string{"", "H1"} {
		_, err = Open(Options{SocketName: name, Host: host})
		wantError(t, err, "all 10 client slots")
	}
}

func TestCloseFreesTheSlotAndIsSM(t *testing.T) {
	name, _ := startIBSim(t)
	observer := mustOpen(t, name, "H1", transport.Client)
	for range 2 * simwire.Slots {
		p := mustOpen(t, name, "H1", transport.Manager)
		if !isSM(t, observer) {
			t.Fatal("a manager has not set IsSM")
		}
		woken := make(chan error)
		go func() { _, err := p.Receive(); woken <- err }()
		check(t, p.Close())
		if err := <-woken; !errors.Is(err, transport.ErrClosed) {
			t.Fatalf("Receive after Close: %v", err)
		}
		if err := p.Send(get("", mad.AttrNodeInfo)); !errors.Is(err, transport.ErrClosed) {
			t.Fatalf("Send after Close: %v", err)
		}
		if isSM(t, observer) {
			t.Fatal("IsSM outlived Close")
		}
	}
}

func TestSecondManagerIsRefused(t *testing.T) {
	name, _ := startIBSim(t)
	first := mustOpen(t, name, "H1", transport.Manager)
	refused := make(chan error)
	go func() {
		_, err := Open(Options{SocketName: name, Host: "H1", Role: transport.Manager})
		refused <- err
	}()
	request, err := first.Receive()
	check(t, err)
	var smp mad.SMP
	check(t, mad.Decode(&smp, request.MAD))
	smp.Answer(mad.StatusOK)
	check(t, first.Send(transport.Packet{Peer: request.Peer, MAD: mad.Marshal(&smp)}))
	if err := <-refused; !errors.Is(err, transport.ErrManagerRunning) {
		t.Errorf("beside a manager that answers: %v", err)
	}

	_, err = open(Options{SocketName: name, Host: "H1", Role: transport.Manager}, timing{reply: 500 * time.Millisecond})
	if !errors.Is(err, transport.ErrManagerRunning) {
		t.Errorf("beside a manager that is stuck: %v", err)
	}
	if !isSM(t, mustOpen(t, name, "H1", transport.Client)) {
		t.Error("a refused manager cleared the first one's IsSM")
	}
	mustOpen(t, name, "H2", transport.Manager)
}

func TestKilledManagerIsReplaced(t *testing.T) {
	name, _ := startIBSim(t)
	killed, err := attach(simwire.Name(name), "H1", timing{start: time.Minute, reply: time.Minute})
	check(t, err)
	check(t, killed.becomeManager(time.Minute))
	_ = killed.link.Fail(transport.ErrClosed)
	check(t, killed.control.close())
	if !isSM(t, mustOpen(t, name, "H1", transport.Client)) {
		t.Fatal("ibsim no longer keeps a dead client's IsSM")
	}
	if !isSM(t, mustOpen(t, name, "H1", transport.Manager)) {
		t.Error("the new manager has no IsSM")
	}
}

func TestSendersNeverWaitForTheReceiver(t *testing.T) {
	const senders, each = 4, 1000
	name, _ := startIBSim(t)
	p := mustOpen(t, name, "H1", transport.Client)
	var group sync.WaitGroup
	for range senders {
		group.Go(func() {
			for range each {
				if err := p.Send(get("\x01", mad.AttrNodeInfo)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	// Half are left unread, so that Close meets an ibsim that is stuck writing.
	for range senders * each / 2 {
		_, err := p.Receive()
		check(t, err)
	}
}

func TestReceiveFailsWhenTheSimulatorGoes(t *testing.T) {
	for _, watch := range []time.Duration{time.Millisecond, time.Hour} {
		name, stop := startIBSim(t)
		p, err := open(Options{SocketName: name}, timing{start: time.Minute, reply: time.Second, watch: watch})
		check(t, err)
		stop()
		if watch == time.Hour {
			wantError(t, p.Send(get("", mad.AttrNodeInfo)), "has gone away")
		}
		_, err = p.Receive()
		wantError(t, err, "has gone away")
		check(t, p.Close())
	}
}

func TestTableReachesAClientAsWholeRecords(t *testing.T) {
	const recordSize = 72
	name, _ := startIBSim(t)
	manager, client := mustOpen(t, name, "H1", transport.Manager), mustOpen(t, name, "H1", transport.Client)
	set := mad.NewDirectedSMP("", mad.MethodSet, mad.AttrPortInfo, 1)
	var info mad.PortInfo
	read(t, client, "", &info)
	info = info.ForSet()
	info.LID = 7
	mad.Encode(&info, set.Data[:])
	exchange(t, client, transport.Packet{Peer: transport.Directed(), MAD: mad.Marshal(&set)})

	check(t, client.Send(transport.Packet{
		Peer: transport.Address{LID: 7, QP: ib.QP1}, MAD: mad.NewSARequest(mad.MethodGetTable, &info, 0),
	}))
	request, err := manager.Receive()
	check(t, err)
	var header mad.SAHeader
	check(t, mad.Decode(&header, request.MAD))
	header.Method, header.RecordWords, header.RMPP.Flags = mad.MethodGetTableResp, recordSize/8, mad.RMPPActive
	check(t, manager.Send(transport.Packet{Peer: request.Peer, MAD: append(mad.Marshal(&header), make([]byte, 9*recordSize)...)}))

	table, err := client.Receive()
	check(t, err)
	if want := mad.SAHeaderSize + 2*recordSize; len(table.MAD) != want || table.Peer != (transport.Address{LID: 7, QP: ib.QP1}) {
		t.Errorf("got %d bytes from %+v, want %d from LID 7, QP1", len(table.MAD), table.Peer, want)
	}
}

func TestExchangeDoesNotAllocate(t *testing.T) {
	name, _ := startIBSim(t)
	p, request := mustOpen(t, name, "H1", transport.Client), get("\x01", mad.AttrNodeInfo)
	if allocations := testing.AllocsPerRun(200, func() { exchange(t, p, request) }); allocations > 0 {
		t.Errorf("%v allocations for each request", allocations)
	}
}

func BenchmarkWindowOf128(b *testing.B) {
	name, _ := startIBSim(b)
	p, request := mustOpen(b, name, "H1", transport.Client), get("\x01", mad.AttrNodeInfo)
	for range 127 {
		check(b, p.Send(request))
	}
	b.ReportAllocs()
	for b.Loop() {
		if err := p.Send(request); err != nil {
			b.Fatal(err)
		}
		if _, err := p.Receive(); err != nil {
			b.Fatal(err)
		}
	}
}
