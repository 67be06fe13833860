package partition

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"weft/internal/ib"
)

// FoundTitle starts what Describe writes.
const FoundTitle = "# The partitions that weft found on the ports.\n"

// Describe is a partition file that gives each port GUID just its keys, with the first at index 0. It is to be
// read with AllowBoth. Other ports get only the default partition. They are full members if all of these are, if
// hosts are among these, and if all were under former. A partition that former has keeps its name, SL and IPoIB group.
func Describe(held map[ib.GUID][]ib.PKey, hasHosts bool, former *Policy) string {
	members, first := map[ib.PKey][]string{}, map[ib.PKey][]string{}
	allFull := hasHosts && former.allAreFullInDefault()
	for _, guid := range slices.Sorted(maps.Keys(held)) {
		has := membershipsOf(held[guid])
		allFull = allFull && has[defaultKey] == full
		for key, m := range has {
			lists := members
			if key != defaultKey && key.SamePartition(held[guid][0]) {
				lists = first
			}
			lists[key] = append(lists[key], fmt.Sprintf("%v=%v", guid, m))
		}
	}
	var text strings.Builder
	text.WriteString(FoundTitle)
	define := func(head string, list []string) {
		if len(list) > 0 {
			fmt.Fprintf(&text, "%s :\n\t%s ;\n", head, strings.Join(list, ",\n\t"))
		}
	}
	defaults := append([]string{"ALL=limited", "SELF=full"}, members[defaultKey]...)
	if allFull {
		defaults = []string{"ALL=full"}
	}
	define(former.describeHead(defaultKey), defaults)
	keys := slices.AppendSeq(slices.Collect(maps.Keys(members)), maps.Keys(first))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		if head := former.describeHead(key); key != defaultKey {
			define(head, members[key])
			define(head+", indx0", first[key])
		}
	}
	return text.String()
}

// describeHead is the start of a partition's definition. Of one that p lacks, the ports tell nothing but the key.
func (p *Policy) describeHead(key ib.PKey) string {
	part := p.Find(key)
	if part == nil {
		return fmt.Sprintf("found%04x=%v, ipoib", uint16(key), key)
	}
	head := fmt.Sprintf("%s=%v, sl=%d", part.Name, key, part.SL)
	if i := slices.IndexFunc(part.Groups, func(g Group) bool { return g.Broadcast && g.Scope == linkLocal }); i >= 0 {
		g := &part.Groups[i]
		head += fmt.Sprintf(", ipoib, mtu=%d, rate=%d, Q_Key=%#x, TClass=%d, FlowLabel=%d", uint8(g.MTU), uint8(g.Rate), uint32(g.QKey), g.TrafficClass, g.FlowLabel)
	}
	return head
}
