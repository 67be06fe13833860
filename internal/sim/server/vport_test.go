package server

import (
	"strings"
	"testing"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
	"weft/internal/transport"
	"weft/internal/transport/simwire"
)

const guestGUID ib.GUID = 0xf1

// serveGuest has H0 Active with LID 1, and a function that shares it.
func serveGuest(t *testing.T) *Server {
	t.Helper()
	s := serve(t)
	p := open(t, s, "H0", transport.Client)
	for _, state := range []ib.PortState{0, ib.StateArmed, ib.StateActive} {
		for _, route := range []mad.Route{"", "\x01"} {
			smp := mad.NewDirectedSMP(route, mad.MethodSet, mad.AttrPortInfo, 1)
			mad.Encode(&mad.PortInfo{LID: 1, MasterSMLID: 1, Prefix: ib.DefaultPrefix, NeighborMTU: ib.MTU4096, State: state}, smp.Data[:])
			check(t, p.Send(transport.Packet{Peer: transport.Directed(), MAD: mad.Marshal(&smp)}))
			if _, reply := receive(t, p); reply.Status != mad.StatusOK {
				t.Fatalf("a Set was refused: %v", s.network.Violations())
			}
		}
	}
	check(t, s.network.Virtualize("H0", 1, sim.Virtualization{Enabled: true, VPorts: []sim.VPort{
		{Index: 3, GUID: guestGUID, Shared: true, State: ib.StateActive, PKeys: []ib.PKey{0x8005, 0x7fff}},
	}}))
	return s
}

func saRequest() transport.Packet {
	header := mad.Header{BaseVersion: 1, Class: mad.ClassSA, ClassVersion: 2, Method: mad.MethodGet}
	return transport.Packet{Peer: transport.Address{LID: 1, QP: ib.QP1}, MAD: append(mad.Marshal(&header), make([]byte, mad.Size-mad.HeaderSize)...)}
}

func TestAGRHCrossesTheSocketsBothWays(t *testing.T) {
	s := serveGuest(t)
	manager, guest := open(t, s, "H0", transport.Manager), open(t, s, "H0/3", transport.Client)
	if list := strings.Join(s.List(), "\n"); !strings.Contains(list, "port 0xf1, lid 1, qp 0 vport 3") {
		t.Errorf("the clients are\n%s", list)
	}
	request := saRequest()
	sent := transport.GlobalRoute{GID: ib.MakeGID(ib.DefaultPrefix, 0x0200000000000002), HopLimit: 2, TrafficClass: 3, FlowLabel: 0x45678}
	request.Peer.HasGlobal, request.Peer.Global = true, sent
	check(t, guest.Send(request))
	got, smp := receive(t, manager)
	for smp.Method == mad.MethodTrap {
		got, smp = receive(t, manager)
	}
	if sent.GID = ib.MakeGID(ib.DefaultPrefix, guestGUID); !got.Peer.HasGlobal || got.Peer.Global != sent {
		t.Fatalf("the request came from %+v", got.Peer)
	}
	smp.Method = mad.MethodGetResp
	mad.Encode(&smp.Header, got.MAD)
	check(t, manager.Send(got))
	if reply, _ := receive(t, guest); reply.Undelivered || reply.Peer.Global.GID.GUID() != 0xabc000 {
		t.Errorf("the reply came from %+v, undelivered %v", reply.Peer, reply.Undelivered)
	}
	for _, name := range []string{"H0/4", "H0/x", "H0/65539", "/3", "nobody/3"} {
		if _, err := tryOpen(s, name, transport.Client); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}

func TestAStockClientNeverSeesAGRH(t *testing.T) {
	s := serveGuest(t)
	stock := dialRaw(t, s, 77)
	reply := stock.call(simwire.OpConnect, simwire.Connect{ID: 77, Node: "H0/3"}.Payload())
	if stock.slot = simwire.Slot(reply.Payload.Connect().ID); reply.Op != simwire.OpConnect || reply.Payload.Connect().Extension != 0 {
		t.Fatalf("the reply is %+v", reply)
	}
	// No manager runs, so the port's agent refuses it, and with a GRH.
	stock.send(saRequest())
	var b simwire.Buffer
	size, err := stock.data.Read(b[:])
	check(t, err)
	if d, err := simwire.ParseData(b[:size]); err != nil || size != simwire.DataSize || d.Undelivered {
		t.Errorf("%d bytes came: %+v, %v", size, d, err)
	}
}
