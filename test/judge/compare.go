package judge

import "weft/internal/ib"

// ChangedLIDs lists the ports of both readings whose LID or LMC differs.
func ChangedLIDs(before, after *Fabric) []string {
	var found findings
	earlier := map[ib.GUID]*Port{}
	for _, port := range before.Endpoints() {
		earlier[port.GUID] = port
	}
	for _, port := range after.Endpoints() {
		if old := earlier[port.GUID]; old != nil && (old.Info.LID != port.Info.LID || old.Info.LMC != port.Info.LMC) {
			found.add("LID changed", "%s had %d with LMC %d, and has %d with LMC %d",
				port, old.Info.LID, old.Info.LMC, port.Info.LID, port.Info.LMC)
		}
	}
	return found.all()
}

// ChangedEntries lists the table entries that differ, in the switches of both readings.
func ChangedEntries(before, after *Fabric) []string { return changedEntries(before, after).all() }

// CountChanges is how many they are.
func CountChanges(before, after *Fabric) int {
	return changedEntries(before, after).counts[entryChanged]
}

const entryChanged = "entry changed"

func changedEntries(before, after *Fabric) *findings {
	var found findings
	earlier := map[ib.GUID]*Node{}
	for _, node := range before.Nodes {
		earlier[node.GUID] = node
	}
	for _, node := range after.Nodes {
		old := earlier[node.GUID]
		if old == nil {
			continue
		}
		for lid := range max(len(old.Table), len(node.Table)) {
			if was, is := entry(old, lid), entry(node, lid); was != is {
				found.add(entryChanged, "%q sent LID %d to port %d, and sends it to %d", node.Description, lid, was, is)
			}
		}
	}
	return &found
}

func entry(n *Node, lid int) ib.PortNum {
	if lid >= len(n.Table) {
		return ib.NoRoute
	}
	return n.Table[lid]
}
