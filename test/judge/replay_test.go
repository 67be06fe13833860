package judge_test

import (
	"testing"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/test/judge"
	"weft/test/rig"
)

func TestReplaySeesWhatIsUndoneAtOnce(t *testing.T) {
	port := underOpenSM(t, rig.Shape(t, "fattree:2x4"))
	const here, leaf mad.Route = "", "\x01"
	first := read(t, port)
	info, block := first.Nodes[0].Ports[1].Info, mad.LinearBlock{}
	copy(block[:], first.Nodes[1].Table)
	info.PhysState = ib.PhysNoChange
	moved, down, cut := info, info, block
	moved.LID, down.State, cut[info.LID] = 99, ib.StateDown, ib.NoRoute
	for _, c := range []struct {
		route     mad.Route
		bad, good mad.Attribute
		want      string
	}{
		{here, &moved, &info, "LID changed"},
		{here, &down, &info, "state changed"},
		{here, &mad.PKeyBlock{0, 0xffff}, &mad.PKeyBlock{0xffff}, "P_Key changed"},
		{leaf, &cut, &block, "unreachable"},
		{leaf, &mad.SwitchInfo{LinearFDBTop: 1}, &mad.SwitchInfo{LinearFDBTop: ib.LID(len(first.Nodes[1].Table) - 1)}, "unreachable"},
	} {
		fabric := read(t, port)
		tables, err := fabric.ReadTables(port)
		if err != nil {
			t.Fatal(err)
		}
		replay := judge.NewReplay(fabric, tables)
		apply := func(value mad.Attribute) []string {
			set := mad.NewDirectedSMP(c.route, mad.MethodSet, value.ID(), 0)
			mad.Encode(value, set.Data[:])
			replay.Apply(fabric.Nodes[0].Ports[1], &set)
			return replay.Disruptions()
		}
		expect(t, apply(c.good))
		apply(c.bad)
		expect(t, apply(c.good), c.want)
	}
}
