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
			end := api.End{Node: m.Port.String(), Name: m.Port.String()}
			if id := s.ByGUID(m.Port); id != fabric.NoPort {
				end = s.End(id)
			}
			g.Members = append(g.Members, api.GroupMember{End: end, SendOnly: !m.State.Receives()})
		}
		slices.SortFunc(g.Members, func(a, b api.GroupMember) int { return compareEnds(a.End, b.End) })
		groups[i] = g
	}
	slices.SortFunc(groups, func(a, b api.Group) int { return cmp.Or(a.MLID-b.MLID, strings.Compare(a.MGID, b.MGID)) })
	return groups
}
