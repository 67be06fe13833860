package server

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
	"weft/internal/transport"
	"weft/internal/transport/simwire"
	"weft/test/expect"
)

var wantError = expect.Error

func TestSocketNameHasOneOwner(t *testing.T) {
	s := serve(t)
	_, err := Listen(s.network, string(s.Name()))
	wantError(t, err, "another simulator is using the socket name")
	p := open(t, s, "", transport.Manager)

	check(t, s.Close())
	wantError(t, p.Send(directedGet("", mad.AttrNodeInfo, 1)), "has gone away")
	again, err := Listen(s.network, string(s.Name()))
	check(t, err)
	wantServed(t, again)
	check(t, again.Close())
}

func TestEachClientGetsItsOwnRepliesWithItsAgentNumber(t *testing.T) {
	const tid = 0x0000_1234_89abcdef
	s := serve(t)
	asked := map[mad.AttrID]transport.Port{
		mad.AttrNodeInfo: open(t, s, "H0", transport.Client), mad.AttrSwitchInfo: open(t, s, "H0", transport.Client),
	}
	for attr, p := range asked {
		check(t, p.Send(directedGet("\x01", attr, tid)))
	}
	for attr, p := range asked {
		if _, smp := receive(t, p); smp.Attr != attr || smp.TID&(1<<48-1) != tid {
			t.Errorf("asked for %#x, got %+v", attr, smp.Header)
		}
	}
}

func TestLostRequestComesBack(t *testing.T) {
	p := open(t, serve(t), "H0", transport.Client)
	smp := mad.NewSMP(mad.MethodGet, mad.AttrNodeInfo, 0)
	check(t, p.Send(transport.Packet{Peer: transport.Address{LID: 77}, MAD: mad.Marshal(&smp)}))
	if packet, got := receive(t, p); !packet.Undelivered || packet.Peer.LID != 77 || got.Method != mad.MethodGet {
		t.Errorf("got %+v from %+v, undelivered %v", got.Header, packet.Peer, packet.Undelivered)
	}
}

func TestSilentLossSaysNothing(t *testing.T) {
	p := open(t, serveWith(t, sim.Options{SilentLoss: true}), "H0", transport.Client)
	check(t, p.Send(directedGet("\x01\x3f", mad.AttrNodeInfo, 1)))
	check(t, p.Send(directedGet("\x01", mad.AttrNodeInfo, 2)))
	if packet, got := receive(t, p); packet.Undelivered || uint32(got.TID) != 2 {
		t.Errorf("the first to come is %+v, undelivered %v", got.Header, packet.Undelivered)
	}
}

func TestManagerIsAskedAndAnswers(t *testing.T) {
	s := serve(t)
	manager, client := open(t, s, "H0", transport.Manager), open(t, s, "H1", transport.Client)
	check(t, client.Send(directedGet("\x01\x01", mad.AttrSMInfo, 5)))
	request, smp := receive(t, manager)
	smp.Answer(mad.StatusBusy)
	check(t, manager.Send(transport.Packet{Peer: request.Peer, MAD: mad.Marshal(&smp)}))
	if _, got := receive(t, client); got.Status != mad.StatusBusy || uint32(got.TID) != 5 {
		t.Errorf("got %+v", got.Header)
	}

	if reply := connectRaw(t, s, 1).call(simwire.OpSetIsSM, simwire.IsSMPayload(true)); reply.Op != simwire.OpRefused {
		t.Error("two clients hold one port's IsSM")
	}
}

func TestStockLibraryDerivesTheRealPortGUID(t *testing.T) {
	c := connectRaw(t, serve(t), 1)
	var node mad.NodeInfo
	var port mad.PortInfo
	nodeReply, portReply := c.call(simwire.OpNodeInfo, simwire.Payload{}), c.call(simwire.OpPortInfo, simwire.Payload{})
	check(t, errors.Join(mad.Decode(&node, nodeReply.Payload[:]), mad.Decode(&port, portReply.Payload[:])))
	if got := node.NodeGUID + ib.GUID(port.LocalPort); got != 0xabc000 {
		t.Errorf("the library would take its port for %s", got)
	}
}

func TestKilledClientsLoseTheirSlots(t *testing.T) {
	s := serve(t)
	_, err := tryOpen(s, "nobody", transport.Client)
	wantError(t, err, "no node")
	var last *rawClient
	for id := range simwire.ClientID(simwire.Slots) {
		last = connectRaw(t, s, id+1)
	}
	_, err = tryOpen(s, "H0", transport.Client)
	wantError(t, err, "slots")
	last.kill()
	wantServed(t, s)
}

func TestKilledManagerLosesIsSMUnasked(t *testing.T) {
	s := serve(t)
	observer, err := s.network.Attach("", 0, transport.Client)
	check(t, err)
	isSM := func() bool { return observer.PortInfo(0).CapMask.Has(mad.CapIsSM) }
	manager := connectRaw(t, s, 1)
	if manager.call(simwire.OpSetIsSM, simwire.IsSMPayload(true)); !isSM() {
		t.Fatal("IsSM was not set")
	}
	manager.kill()
	for deadline := time.Now().Add(time.Minute); isSM(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("a killed manager keeps IsSM")
		}
	}
}

func TestStalledClientHoldsUpNobody(t *testing.T) {
	s := serve(t)
	stalled := connectRaw(t, s, 1)
	for range 2000 {
		stalled.send(directedGet("\x01", mad.AttrNodeInfo, 1))
		stalled.ask(simwire.OpPort, simwire.Payload{})
	}
	// More control calls than it takes strikes to be shut out.
	for range maxStrikes {
		wantServed(t, s)
	}
}

func TestGarbledClientHarmsNobody(t *testing.T) {
	s := serve(t)
	victim := open(t, s, "H2", transport.Manager)
	garbler := connectRaw(t, s, 1)
	random := rand.NewChaCha8([32]byte{})
	noise := func(size int) []byte {
		b := make([]byte, size)
		_, _ = random.Read(b)
		return b
	}
	for size := range 400 {
		garbler.write(noise(size))
		garbler.send(transport.Packet{Peer: transport.Directed(), MAD: append([]byte{1, 0x81, 1, 1}, noise(20+size%233)...)})
		_, err := garbler.control.Write(noise(size))
		check(t, err)
	}

	stranger := dialRaw(t, s, 2)
	for _, stranger.slot = range []simwire.Slot{0, garbler.slot, simwire.Slots - 1, simwire.Slots, 1 << 31} {
		for op := range simwire.OpPKeys + 2 {
			if reply := stranger.call(op, simwire.Payload{}); reply.Op != simwire.OpRefused {
				t.Errorf("operation %d on slot %d was obeyed", op, stranger.slot)
			}
		}
	}
	for _, id := range []simwire.ClientID{garbler.id, 99} {
		if reply := stranger.call(simwire.OpConnect, simwire.Connect{ID: id}.Payload()); reply.Op != simwire.OpRefused {
			t.Errorf("a connection to the socket of client %d was accepted", id)
		}
	}

	if clients := s.List(); len(clients) != 2 || !strings.HasSuffix(clients[0], " SM") {
		t.Errorf("the clients are %q", clients)
	}
	check(t, victim.Send(directedGet("\x01", mad.AttrNodeInfo, 1)))
	if _, smp := receive(t, victim); smp.Attr != mad.AttrNodeInfo || smp.Method != mad.MethodGetResp {
		t.Errorf("got %+v", smp.Header)
	}
}

func TestConsoleGoesOnAfterBadLinesUntilQuit(t *testing.T) {
	s := serve(t)
	p := open(t, s, "H0", transport.Client)
	var out strings.Builder
	s.RunConsole(t.Context(), strings.NewReader("bogus\x1b[2J\r\n"+strings.Repeat("x", 3*maxLine)+"\nAttached\nX 5\nX 0\nQuit\nnever"), &out)
	for _, want := range []string{`unknown command "bogus`, "at most 4096 bytes", `connected at "H0" port 0xabc000`, "no client 5"} {
		if strings.Count(out.String(), want) != 1 {
			t.Errorf("want %q once in:\n%s", want, &out)
		}
	}
	if strings.Contains(out.String(), "never") || strings.Contains(out.String(), "\x1b") {
		t.Errorf("the console printed %q", &out)
	}
	if err := p.Send(directedGet("", mad.AttrNodeInfo, 1)); err == nil {
		t.Error("a disconnected client can still send")
	}
}

// endOfInput counts its reads.
type endOfInput chan struct{}

func (e endOfInput) Read([]byte) (int, error) {
	e <- struct{}{}
	return 0, io.EOF
}

func TestServingOutlastsTheInput(t *testing.T) {
	s := serve(t)
	ctx, cancel := context.WithCancel(t.Context())
	reads, ended := make(endOfInput, 1), make(chan struct{})
	go func() { s.RunConsole(ctx, reads, io.Discard); close(ended) }()
	<-reads
	wantServed(t, s)
	select {
	case <-reads:
		t.Error("the console reads on after the end of its input")
	case <-ended:
		t.Error("the console ended with its input")
	default:
	}
	cancel()
	<-ended
}
