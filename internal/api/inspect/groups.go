package inspect

import (
	"cmp"
	"slices"
	"strings"

	"weft/internal/api"
	"weft/internal/fabric"
	"weft/internal/sa"
)

// ListGroups is in order of MLID.
func (s *Subnet) ListGroups(lists []sa.GroupList) []api.Group {
	groups := make([]api.Group, len(lists))
	for i, list := range lists {
		r := &list.Record
		g := api.Group{MGID: r.MGID.String(), MLID: int(r.MLID), PKey: r.PKey.String(), SL: int(r.SL), MTU: r.MTU.Bytes(), Gbps: gbps(r.Rate), Members: []api.GroupMember{}}
		for _, m := range list.Members {
			member := api.GroupMember{End: api.End{Node: m.Port.String(), Name: m.Port.String()}, SendOnly: !m.State.Receives()}
			if e := s.EndpointByGUID(m.Port); e != fabric.NoEndpoint {
				member.End, member.VPort = s.End(e.Port), VPortName(s.Fabric, e)
			}
			g.Members = append(g.Members, member)
		}
		slices.SortFunc(g.Members, func(a, b api.GroupMember) int {
			return cmp.Or(compareEnds(a.End, b.End), byName(a.VPort.Of(), b.VPort.Of()))
		})
		groups[i] = g
	}
	slices.SortFunc(groups, func(a, b api.Group) int { return cmp.Or(a.MLID-b.MLID, strings.Compare(a.MGID, b.MGID)) })
	return groups
}
