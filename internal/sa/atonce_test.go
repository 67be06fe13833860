package sa_test

import (
	"bytes"
	"testing"
	"testing/synctest"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa"
	"weft/internal/transport"
)

func (s subnet) pathToH2() transport.Packet {
	return s.packet("H1", mad.NewSARequest(mad.MethodGet, &mad.PathRecord{SGID: s.gid("H1"), DGID: s.gid("H2")}, byGIDs))
}

func TestOnlyWhatIsCheapAndCannotWaitIsAnsweredAtOnce(t *testing.T) {
	s := newSubnet(t, setup{lmc: 3})
	path := func(method mad.Method, to ib.GID, mask mad.ComponentMask) []byte {
		return mad.NewSARequest(method, &mad.PathRecord{SGID: s.gid("H1"), DGID: to, SLID: s.lid("H1"), DLID: s.lid("H2"), NumPaths: 1}, mask)
	}
	h2, stranger := s.gid("H2"), ib.MakeGID(s.Policy.Prefix, 0x1234)
	for _, c := range []struct {
		name           string
		request        []byte
		locked, atOnce bool
	}{
		{name: "a Get", request: path(mad.MethodGet, h2, byGIDs), locked: true, atOnce: true},
		{name: "a table of one", request: path(mad.MethodGetTable, h2, byGIDs|mad.PathNumPaths), locked: true, atOnce: true},
		{name: "a table by LID", request: path(mad.MethodGetTable, h2, byLIDs), atOnce: true},
		{name: "the same, with aliases locked", request: path(mad.MethodGetTable, h2, byLIDs), locked: true},
		{name: "an unknown GID", request: path(mad.MethodGet, stranger, byGIDs), atOnce: true},
		{name: "the same, with aliases locked", request: path(mad.MethodGet, stranger, byGIDs), locked: true},
		{name: "a table of 64", request: path(mad.MethodGetTable, h2, byGIDs)},
		{name: "one end", request: path(mad.MethodGet, h2, mad.PathSGID)},
		{name: "a group", request: path(mad.MethodGet, ib.MakeGID(0xff12401bffff0000, 0xffffffff), byGIDs), locked: true},
		{name: "another subnet", request: path(mad.MethodGet, ib.MakeGID(0xfec1<<48, 1), byGIDs)},
		{name: "a wrong key", request: withKey(path(mad.MethodGet, h2, byGIDs), 9999)},
		{name: "another record", request: mad.NewSARequest(mad.MethodGet, &mad.NodeRecord{}, byLIDs)},
	} {
		synctest.Test(t, func(t *testing.T) {
			var sent []byte
			server := s.newServer(sa.Options{Send: func(p transport.Packet) error { sent = append(sent, p.MAD...); return nil }})
			release := func() {}
			if c.locked {
				release = server.HoldState()
			}
			server.Receive(s.packet("H1", c.request))
			release()
			expect(t, c.name+": answered at once", sent != nil, c.atOnce)
			go func() { _ = server.Run(t.Context()) }()
			synctest.Wait()
			if want := server.Answer(s.packet("H1", c.request)); !bytes.Equal(sent, want) {
				t.Errorf("%s: sent %x, want %x", c.name, sent, want)
			}
		})
	}
}

func TestNoPathIsAnsweredAtOnceWhileAnotherRequestIsUnanswered(t *testing.T) {
	s := newSubnet(t, setup{})
	for _, mask := range []mad.ComponentMask{mad.NodeRecordLID, 0} { // a lookup, and a search
		synctest.Test(t, func(t *testing.T) {
			// Every reply waits, so a Receive that sent one would never return.
			r := s.run(t, func(mad.SAHeader) bool { return true })
			r.Receive(s.packet("H2", mad.NewSARequest(mad.MethodGetTable, &mad.NodeRecord{LID: s.lid("H0")}, mask)))
			synctest.Wait()
			r.Receive(s.pathToH2())
			close(r.gate)
			synctest.Wait()
			expect(t, "replies", len(r.replies), 2)
		})
	}
}

func TestAFloodOfPathsGoesToTheBacklog(t *testing.T) {
	s := newSubnet(t, setup{})
	const queries, sendTime = 1000, 50 * time.Microsecond
	synctest.Test(t, func(t *testing.T) {
		sent := 0
		server := s.newServer(sa.Options{Send: func(transport.Packet) error { time.Sleep(sendTime); sent++; return nil }})
		for range queries {
			server.Receive(s.pathToH2())
			time.Sleep(sendTime)
		}
		expect(t, "answered at once, in half of the time", sent, queries)
		began := time.Now()
		for range queries {
			server.Receive(s.pathToH2())
		}
		if held := time.Since(began); held > 5*time.Millisecond {
			t.Errorf("a flood held the receiver for %v", held)
		}
		go func() { _ = server.Run(t.Context()) }()
		time.Sleep(time.Second)
		synctest.Wait()
		expect(t, "answered in all", sent, 2*queries)
		server.Receive(s.pathToH2())
		expect(t, "answered at once after the flood", sent, 2*queries+1)
	})
}
