package simwire

import (
	"errors"
	"net"
	"os"
	"syscall"
	"testing"

	"weft/internal/ib"
	"weft/internal/mad"
)

func linkedPair(t *testing.T) (a, b *Link) {
	t.Helper()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_DGRAM, 0)
	if err != nil {
		t.Fatal(err)
	}
	var links [2]*Link
	for i, fd := range fds {
		file := os.NewFile(uintptr(fd), "socket")
		conn, err := net.FileConn(file)
		if err := errors.Join(err, file.Close()); err != nil {
			t.Fatal(err)
		}
		if links[i], err = NewLink(conn.(*net.UnixConn)); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = links[i].Fail(net.ErrClosed) })
	}
	return links[0], links[1]
}

func TestBacklogIsBoundedAndKeepsOrder(t *testing.T) {
	a, b := linkedPair(t)
	packet, sent := make([]byte, mad.Size), 0
	for ; sent < 10*MaxBacklog; sent++ {
		if err := a.Send(Data{DQP: ib.QP(sent), MAD: packet}); errors.Is(err, ErrBacklog) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
	}
	if sent < MaxBacklog || sent == 10*MaxBacklog {
		t.Fatalf("a peer that does not read took %d messages", sent)
	}
	var buffer Buffer
	for i := range sent {
		if d, err := b.Receive(&buffer); err != nil || d.DQP != ib.QP(i) {
			t.Fatalf("message %d: got number %d, %v", i, d.DQP, err)
		}
	}
}

func TestAnSMPPassesAFullBacklog(t *testing.T) {
	a, b := linkedPair(t)
	other, smp := make([]byte, mad.Size), mad.NewDirectedSMP("", mad.MethodGet, mad.AttrNodeInfo, 0)
	for range 2 * MaxBacklog {
		_ = a.Send(Data{MAD: other}) // The last ones find no room.
	}
	if err := a.Send(Data{MAD: mad.Marshal(&smp)}); err != nil {
		t.Fatal(err)
	}
	// Only what the socket had taken comes before it.
	var buffer Buffer
	for range MaxBacklog {
		if d, err := b.Receive(&buffer); err != nil {
			t.Fatal(err)
		} else if QPOf(d.MAD) == ib.QP0 {
			return
		}
	}
	t.Error("the SMP waited behind the backlog")
}

func TestReceiveSkipsGarbledDatagrams(t *testing.T) {
	a, b := linkedPair(t)
	var tooLong [DataSize]byte
	(&Data{MAD: make([]byte, mad.Size)}).Encode(&tooLong)
	for _, datagram := range [][]byte{{}, []byte("hello"), make([]byte, DataSize), append(tooLong[:], 0, 0)} {
		if _, err := a.socket.Write(datagram); err != nil {
			t.Fatal(err)
		}
	}
	if err := a.Send(Data{DLID: 9, MAD: make([]byte, mad.Size)}); err != nil {
		t.Fatal(err)
	}
	if d, err := b.Receive(new(Buffer)); err != nil || d.DLID != 9 {
		t.Errorf("got LID %d, %v", d.DLID, err)
	}
}
