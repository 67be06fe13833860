package umad

import (
	"bytes"
	"errors"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
)

func openManager(t *testing.T) (p transport.Port, qp0, qp1 *fakeDevice) {
	t.Helper()
	m := newMachine(t)
	m.addPort("mlx5_0", 1, 0xa1)
	p, err := m.open(0, transport.Manager)
	check(t, err)
	return p, m.opened[0], m.opened[1]
}

func smpQuery() transport.Packet {
	smp := mad.NewDirectedSMP("\x01", mad.MethodGet, mad.AttrNodeInfo, 0)
	return transport.Packet{Peer: transport.Directed(), MAD: mad.Marshal(&smp), ReplyWithin: 200 * time.Millisecond}
}

func saQuery() transport.Packet {
	return transport.Packet{
		Peer: transport.Address{LID: 1, QP: ib.QP1}, MAD: mad.NewSARequest(mad.MethodGet, &mad.NodeInfo{}, 0), ReplyWithin: time.Microsecond,
	}
}

// saAnswer has a ReplyWithin, which must not reach the kernel.
func saAnswer(flags mad.RMPPFlags, dataSize int) transport.Packet {
	h := mad.SAHeader{Header: mad.Header{Class: mad.ClassSA, Method: mad.MethodGetTableResp}, RMPP: mad.RMPP{Flags: flags}}
	return transport.Packet{
		Peer: transport.Address{LID: 9, QP: ib.QP1}, MAD: append(mad.Marshal(&h), bytes.Repeat([]byte{0xab}, dataSize)...), ReplyWithin: time.Second,
	}
}

func TestManagerClaimsItsRequests(t *testing.T) {
	_, qp0, qp1 := openManager(t)
	want := []registration{
		{id: 0, qp: 0, class: 0x81, classVersion: 1, methods: [2]uint64{0x26}},
		{id: 1, qp: 0, class: 0x01, classVersion: 1, methods: [2]uint64{0x26}},
		{id: 0, qp: 1, class: 0x03, classVersion: 2, methods: [2]uint64{0x3c0006}, rmppVersion: 1},
		{id: 1, qp: 1, class: 0x04, classVersion: 1},
		{id: 2, qp: 1, class: 0x21, classVersion: 2},
		{id: 3, qp: 1, class: 0x0a, classVersion: 1},
	}
	if got := slices.Concat(qp0.agents, qp1.agents); !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestWhatTheKernelIsGiven(t *testing.T) {
	p, qp0, qp1 := openManager(t)
	for _, c := range []struct {
		name               string
		packet             transport.Packet
		device             *fakeDevice
		timeoutMS, retries uint32
		size               int
	}{
		{"SMP", smpQuery(), qp0, 200, 0, 256},
		{"very short timeout", saQuery(), qp1, 1, 0, 256},
		{"long table", saAnswer(mad.RMPPActive, 1<<20), qp1, 0, 3, 56 + 1<<20},
		{"short table", saAnswer(mad.RMPPActive, 192), qp1, 0, 3, 248},
		{"empty table", saAnswer(mad.RMPPActive, 0), qp1, 0, 3, 56},
		{"short answer", saAnswer(0, 64), qp1, 0, 0, 256},
	} {
		check(t, p.Send(c.packet))
		written := c.device.written[len(c.device.written)-1]
		if h := decodeHeader((*[headerSize]byte)(written)); h.timeoutMS != c.timeoutMS || h.retries != c.retries || h.peer != c.packet.Peer {
			t.Errorf("%s: header %+v", c.name, h)
		}
		if want := slices.Concat(c.packet.MAD, make([]byte, c.size-len(c.packet.MAD))); !bytes.Equal(written[headerSize:], want) {
			t.Errorf("%s: wrote %d bytes, want its own and zeros up to %d", c.name, len(written)-headerSize, c.size)
		}
	}
	wantError(t, p.Send(saAnswer(0, 201)), "not marked as an RMPP transfer")
	wantError(t, p.Send(transport.Packet{MAD: []byte{1}}), "truncated")
}

func TestHeaderHasTheKernelsLayout(t *testing.T) {
	gid := ib.MakeGID(ib.DefaultPrefix, 0x1122334455667788)
	h := header{agent: 1, status: 2, timeoutMS: 3, retries: 4, length: 5, peer: transport.Address{
		LID: 0x0a0b, QP: 0x010203, SL: 6, PathBits: 7, PKeyIndex: 0x0c0d, HasGlobal: true,
		Global: transport.GlobalRoute{GID: gid, LocalGIDIndex: 8, HopLimit: 9, TrafficClass: 10, FlowLabel: 0x0e0f10},
	}}
	var want []byte
	for word := range uint32(5) {
		want = host.AppendUint32(want, word+1)
	}
	want = slices.Concat(want, []byte{0, 1, 2, 3, 0x80, 1, 0, 0, 0x0a, 0x0b, 6, 7, 1, 8, 9, 10}, gid[:],
		[]byte{0, 0x0e, 0x0f, 0x10}, host.AppendUint16(nil, 0x0c0d), make([]byte, 6))
	var got [headerSize]byte
	h.encode(&got)
	if diff := cmp.Diff(want, got[:]); diff != "" || decodeHeader(&got) != h {
		t.Errorf("decoded %+v\n%s", decodeHeader(&got), diff)
	}
}

func FuzzHeader(f *testing.F) {
	f.Add(bytes.Repeat([]byte{0xa5}, headerSize))
	f.Fuzz(func(t *testing.T, input []byte) {
		var b [headerSize]byte
		copy(b[:], input)
		h := decodeHeader(&b)
		if h.encode(&b); decodeHeader(&b) != h {
			t.Errorf("%+v came back as %+v", h, decodeHeader(&b))
		}
	})
}

func TestReceive(t *testing.T) {
	p, qp0, qp1 := openManager(t)
	remote := transport.Address{LID: 7, QP: ib.QP1, SL: 2, PKeyIndex: 3, HasGlobal: true, Global: transport.GlobalRoute{HopLimit: 255}}
	for range 2 * readAhead {
		for _, c := range []struct {
			device *fakeDevice
			status syscall.Errno
			want   transport.Packet
		}{
			{qp0, 0, transport.Packet{Peer: transport.Directed(), MAD: smpQuery().MAD}},
			{qp0, syscall.ETIMEDOUT, transport.Packet{Peer: transport.Directed(), MAD: smpQuery().MAD[:24], Undelivered: true}},
			{qp1, 0, transport.Packet{Peer: remote, MAD: saAnswer(mad.RMPPActive, 5000).MAD}},
		} {
			c.device.deliver(header{}, []byte("no MAD"))
			c.device.deliver(header{status: uint32(c.status), peer: c.want.Peer}, c.want.MAD)
			got, err := p.Receive()
			check(t, err)
			if got.Peer != c.want.Peer || got.Undelivered != c.want.Undelivered || !bytes.Equal(got.MAD, c.want.MAD) {
				t.Fatal(cmp.Diff(c.want, got))
			}
		}
	}
}

func TestBurstArrivesWholeAndInOrder(t *testing.T) {
	p, qp0, _ := openManager(t)
	for i := range 200 {
		qp0.deliver(header{}, bytes.Repeat([]byte{byte(i)}, mad.Size))
	}
	for i := range 200 {
		got, err := p.Receive()
		if err != nil || !bytes.Equal(got.MAD, bytes.Repeat([]byte{byte(i)}, mad.Size)) {
			t.Fatalf("packet %d is %x, %v", i, got.MAD, err)
		}
	}
}

func TestRefusedWriteCostsOnePacket(t *testing.T) {
	p, qp0, qp1 := openManager(t)
	qp1.refusal = syscall.EINVAL
	check(t, p.Send(saAnswer(mad.RMPPActive, 1000)))
	for _, errno := range []error{syscall.EINVAL, syscall.ENOMEM} {
		qp0.refusal = errno
		if err := p.Send(smpQuery()); !errors.Is(err, errno) {
			t.Errorf("got %v, want %v", err, errno)
		}
		check(t, p.Send(smpQuery()))
	}
}

func TestAnSMPThatTheOwnPortDropsIsLeftToTimeOut(t *testing.T) {
	p, qp0, _ := openManager(t)
	smp := mad.NewDirectedSMP("", mad.MethodGet, mad.AttrNodeInfo, 0)
	local := transport.Packet{Peer: transport.Directed(), MAD: mad.Marshal(&smp)}
	qp0.refusal = syscall.EINVAL
	check(t, p.Send(local))
	qp0.refusal = syscall.ENOMEM
	if err := p.Send(local); !errors.Is(err, syscall.ENOMEM) {
		t.Errorf("got %v", err)
	}
}

func TestRemovalIsFinal(t *testing.T) {
	p, _, qp1 := openManager(t)
	qp1.change(func() { qp1.removed = true })
	_, err := p.Receive()
	wantError(t, err, "mlx5_0 port 1", "has gone")
	wantError(t, p.Send(smpQuery()), "has gone")

	p, qp0, _ := openManager(t)
	qp0.refusal = syscall.EIO
	wantError(t, p.Send(smpQuery()), "has gone")
	_, err = p.Receive()
	wantError(t, err, "has gone")
}

func TestCloseWakesReceiveAndReleasesEverything(t *testing.T) {
	p, qp0, _ := openManager(t)
	woken := make(chan error)
	go func() { _, err := p.Receive(); woken <- err }()
	check(t, p.Close())
	for _, err := range []error{<-woken, p.Send(smpQuery())} {
		if !errors.Is(err, transport.ErrClosed) {
			t.Errorf("got %v, want ErrClosed", err)
		}
	}
	if held := qp0.machine.held(); len(held) > 0 {
		t.Errorf("%v are still open", held)
	}
}
