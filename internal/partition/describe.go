package partition

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"weft/internal/ib"
)

// Describe is a partition file that gives each port GUID just its keys, with the first at index 0. It is to be
// read with AllowBoth. Other ports get only the default partition, and are full members if all of these are.
func Describe(held map[ib.GUID][]ib.PKey) string {
	members, first := map[ib.PKey][]string{}, map[ib.PKey][]string{}
	allFull := true
	for _, guid := range slices.Sorted(maps.Keys(held)) {
		has := map[ib.PKey]membership{}
		for _, key := range held[guid] {
			if key.IsFull() {
				has[key.Partition()] |= full
			} else {
				has[key] |= limited
			}
		}
		allFull = allFull && has[defaultKey] == full
		for key, m := range has {
			lists := members
			if key != defaultKey && key.SamePartition(held[guid][0]) {
				lists = first
			}
			lists[key] = append(lists[key], fmt.Sprintf("%v=%s", guid, [...]string{limited: "limited", full: "full", both: "both"}[m]))
		}
	}
	var text strings.Builder
	text.WriteString("# The partitions that weft found on the ports. Names, SLs and groups cannot be read from there.\n")
	define := func(head string, list []string) {
		if len(list) > 0 {
			fmt.Fprintf(&text, "%s, ipoib :\n\t%s ;\n", head, strings.Join(list, ",\n\t"))
		}
	}
	defaults := append([]string{"ALL=limited", "SELF=full"}, members[defaultKey]...)
	if allFull {
		defaults = []string{"ALL=full"}
	}
	define("Default=0x7fff", defaults)
	keys := slices.AppendSeq(slices.Collect(maps.Keys(members)), maps.Keys(first))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		if head := fmt.Sprintf("found%04x=%v", uint16(key), key); key != defaultKey {
			define(head, members[key])
			define(head+", indx0", first[key])
		}
	}
	return text.String()
}
