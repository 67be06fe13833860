package sa_test

import (
	"fmt"
	"testing"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/plan"
	"weft/internal/route/graph"
	"weft/internal/sa/satest"
)

// layer puts the paths from the first switch to the second on SL 2, and those back on SL 6.
func (s subnet) layer(free ib.SL) {
	routable, _ := plan.FindRoutable(s.InForce, new(plan.Avoid))
	s.Paths = plan.NewPaths(routable.Graph, &graph.VLs{Count: 8, SLs: [][]ib.SL{{0, 2}, {6, 0}}, Free: free})
}

func TestRoutesOnLanesDecideTheServiceLevel(t *testing.T) {
	s := newSubnet(t, setup{partitions: threePartitions, qosPolicy: "qos-ulps\ndefault: 1\nany, service-id 7: 9\nend-qos-ulps"})
	policy := s.Policy.QoSPolicy
	for _, c := range []struct {
		from, to string
		free     ib.SL
		qos      bool
		query    mad.PathRecord
		mask     mad.ComponentMask
		want     string
	}{
		{from: "H0", to: "H2", want: "2"},
		{from: "H2", to: "H0", want: "6"},
		{from: "H0", to: "H1", want: "0"},
		{from: "H0", to: "R", want: "2"},
		{from: "H0", to: "H2", free: 1, want: "3"},
		{from: "H0", to: "H2", query: mad.PathRecord{SL: 2}, mask: mad.PathSL, want: "2"},
		{from: "H0", to: "H2", query: mad.PathRecord{SL: 10}, mask: mad.PathSL},
		{from: "H0", to: "H2", free: 8, query: mad.PathRecord{SL: 10}, mask: mad.PathSL, want: "10"},
		{from: "H0", to: "H2", free: 8, qos: true, want: "2"},
		{from: "H0", to: "H2", free: 8, qos: true, query: mad.PathRecord{ServiceID: 7}, mask: mad.PathServiceID, want: "10"},
		{from: "H0", to: "H2", free: 8, qos: true, query: mad.PathRecord{SL: 10}, mask: mad.PathSL},
	} {
		if s.Policy.QoSPolicy = nil; c.qos {
			s.Policy.QoSPolicy = policy
		}
		s.layer(c.free)
		expect(t, fmt.Sprintf("%+v", c), list(s.paths(c.from, c.to, c.query, c.mask), func(r mad.PathRecord) string { return fmt.Sprint(r.SL) }), c.want)
	}
}

func TestMultiPathsHaveTheLevelsOfTheRoutes(t *testing.T) {
	s := newSubnet(t, setup{})
	s.layer(0)
	query := mad.MultiPathRecord{SGIDs: []ib.GID{s.gid("H0")}, DGIDs: []ib.GID{s.gid("H1"), s.gid("H2")}}
	paths, err := satest.Decode[mad.PathRecord](s.from("H2").Do(mad.MethodGetMulti, &query, mad.MultiPathSGIDCount|mad.MultiPathDGIDCount))
	must(t, err)
	expect(t, "levels", list(paths, func(r mad.PathRecord) string { return fmt.Sprint(r.SL) }), "0 2")
}
