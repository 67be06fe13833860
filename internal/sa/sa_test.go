package sa_test

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sa"
	"weft/internal/transport"
)

func (s subnet) packet(from string, request []byte) transport.Packet {
	return transport.Packet{Peer: transport.Address{LID: s.lid(from), QP: ib.QP1}, MAD: request}
}

func TestStatuses(t *testing.T) {
	s := newSubnet(t, setup{})
	change := func(request []byte, offset int, value byte) []byte { request[offset] = value; return request }
	info := func() []byte { return mad.NewSARequest(mad.MethodGet, &mad.ClassPortInfo{}, 0) }
	for _, c := range []struct {
		request []byte
		want    mad.Status
	}{
		{info(), mad.StatusOK},
		{info()[:30], mad.StatusRequestInvalid},
		{change(info(), 2, 1), mad.StatusBadVersion},
		{change(info(), 3, 0x33), mad.StatusUnsupportedMethod},
		{change(info(), 17, 0x77), mad.StatusUnsupportedAttribute},
		{mad.NewSARequest(mad.MethodSet, &mad.NodeRecord{}, 0), mad.StatusUnsupportedAttribute},
		{mad.NewSARequest(mad.MethodGetMulti, &mad.ClassPortInfo{}, 0), mad.StatusRequestInvalid},
		{mad.NewSARequest(mad.MethodGet, &mad.MultiPathRecord{}, 0), mad.StatusRequestInvalid},
		{mad.NewSARequest(mad.MethodGet, &mad.NodeRecord{}, 0), mad.StatusTooManyRecords},
		{mad.NewSARequest(mad.MethodGet, &mad.NodeRecord{LID: 999}, mad.NodeRecordLID), mad.StatusNoRecords},
		{mad.NewSARequest(mad.MethodGet, &mad.PathRecord{}, mad.PathMTUSelector|mad.PathMTU), mad.StatusRequestInvalid},
		{mad.NewSARequest(mad.MethodGet, &mad.PathRecord{}, mad.PathServiceIDLow), mad.StatusInsufficientComponents},
		{mad.NewSARequest(mad.MethodGet, &mad.PathRecord{DGID: s.gid("H0"), DLID: s.lid("H1")}, mad.PathDGID|mad.PathDLID), mad.StatusRequestInvalid},
	} {
		if header := mad.PeekSAHeader(s.server.Answer(s.packet("H2", c.request))); header.Status != c.want || !header.Method.IsResponse() {
			t.Errorf("%x: got %v, want %v", c.request[:24], header.Status, c.want)
		}
	}
	expect(t, "bytes for an unknown LID", len(s.server.Answer(transport.Packet{MAD: info()})), 0)
	s.server.Publish(nil)
	expect(t, "bytes from a standby", len(s.server.Answer(s.packet("H2", info()))), 0)
}

func withKey(request []byte, key ib.SMKey) []byte {
	header := mad.PeekSAHeader(request)
	header.Key = key
	mad.Encode(&header, request)
	return request
}

func TestAWrongKeyIsDroppedAndLoggedOnceAMinute(t *testing.T) {
	s := newSubnet(t, setup{})
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		server := s.newServer(sa.Options{Log: slog.New(slog.NewTextHandler(&log, nil))})
		for range 61 {
			if reply := server.Answer(s.packet("H2", withKey(mad.NewSARequest(mad.MethodGetTable, &mad.NodeRecord{}, 0), 9999))); reply != nil {
				t.Fatalf("the answer is %x", reply)
			}
			time.Sleep(time.Second)
		}
		if text := log.String(); strings.Count(text, "code=wrong-sa-key") != 2 || !strings.Contains(text, "H2") || !strings.Contains(text, "59 more") {
			t.Errorf("the log is\n%s", text)
		}
	})
}

// FuzzAnswer sends two requests to a fresh server, so that the second can meet what the first registered.
func FuzzAnswer(f *testing.F) {
	s := newSubnet(f, setup{lmc: 1, partitions: threePartitions, qosPolicy: levels})
	s.Rules.PrefixRoutes = []sa.PrefixRoute{{}}
	gids, lid := []ib.GID{s.gid("H1"), s.gid("H2")}, s.lid("H1")
	broadcast := ib.MakeGID(0xff12401bffff0000, 0xffffffff)
	for record, mask := range map[mad.Attribute]mad.ComponentMask{
		&mad.ClassPortInfo{}: 0, &mad.NodeRecord{}: 0, &mad.PortInfoRecord{}: 0, &mad.SwitchInfoRecord{}: 0, &mad.SMInfoRecord{}: 0,
		&mad.LinkRecord{}: 0, &mad.LinearTableRecord{}: 0, &mad.MulticastTableRecord{}: 0, &mad.PKeyTableRecord{}: 0,
		&mad.SLToVLRecord{}: 0, &mad.VLArbRecord{}: 0, &mad.InformInfo{}: 0, &mad.InformInfoRecord{}: 0, &mad.ServiceRecord{}: 0b111,

		&mad.PathRecord{SGID: gids[0], DGID: gids[1]}:                                   byGIDs,
		&mad.PathRecord{DGID: broadcast}:                                                mad.PathDGID,
		&mad.MultiPathRecord{SGIDs: gids, DGIDs: gids}:                                  mad.MultiPathSGIDCount | mad.MultiPathDGIDCount,
		&mad.MCMemberRecord{MGID: broadcast, PortGID: gids[0], JoinState: mad.JoinFull}: mad.MemberJoin,
		&mad.GUIDInfoRecord{LID: lid}:                                                   0b100011,
	} {
		for _, method := range []mad.Method{mad.MethodGet, mad.MethodGetTable, mad.MethodGetMulti, mad.MethodSet, mad.MethodDelete} {
			f.Add(mad.NewSARequest(mad.MethodSet, record, mask), withKey(mad.NewSARequest(method, record, mask), siteKey), uint16(lid))
		}
	}
	f.Fuzz(func(t *testing.T, first, second []byte, from uint16) {
		server := s.newServer(sa.Options{})
		for _, request := range [][]byte{first, second} {
			reply := server.Answer(transport.Packet{Peer: transport.Address{LID: ib.LID(from), QP: ib.QP1}, MAD: request})
			asked, answered := mad.PeekSAHeader(request), mad.PeekSAHeader(reply)
			if len(request) < mad.SAHeaderSize || asked.Key != 0 && asked.Key != siteKey || s.ByLID(ib.LID(from)) == fabric.NoPort {
				continue
			}
			isTable := answered.RMPP.Flags&mad.RMPPActive != 0
			if len(reply) < mad.SAHeaderSize || !isTable && len(reply) != mad.Size ||
				answered.TID != asked.TID || answered.Method != asked.Method.Response() || answered.Key != 0 {
				t.Errorf("%x is answered by %x", request, reply)
			}
		}
	})
}
