package plan

import (
	"testing"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/route/graph"
)

func TestStagesThatFailTheirAuditAreAnError(t *testing.T) {
	f := fabric.NewInForce(fabric.New())
	for guid := ib.GUID(1); guid <= 2; guid++ {
		port0 := f.Node(f.Add(fabric.Node{Info: mad.NodeInfo{NodeGUID: guid, Type: ib.Switch, NumPorts: 1}}, new(mad.SwitchInfo))).Port0
		own, cabled := f.Port(port0), f.Port(port0+1)
		own.IsEnd, own.GUID, own.Info.LID = true, guid, ib.LID(guid)
		cabled.Peer, cabled.Info.State = (port0+3)%4, ib.StateActive
		f.SetReady(port0, true)
		f.SetReady(port0+1, true)
	}
	routable, _ := FindRoutable(f, new(Avoid))
	routes, err := Unicast(f.Fabric, routable, new(DefaultPolicy()), nil)
	if err != nil {
		t.Fatal(err)
	}
	routes.Stages = []graph.Routing{{Tables: graph.Tables{{ib.NoRoute, 0, 1}, {ib.NoRoute, 1, 1}}, Order: routes.Order}}
	if err := routes.lead(f.Fabric, nil); err == nil {
		t.Error("a stage that sends a LID to and fro was let through")
	}
}
