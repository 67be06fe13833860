package doctor

import (
	"slices"

	"weft/internal/api"
	"weft/internal/fabric"
	"weft/internal/fault"
)

// Firmware is what a device says that it runs. A PSID names a board, and only equal ones take the same firmware.
type Firmware struct{ PSID, Version string }

func (x *exam) checkFirmware() {
	boards, unread := map[string]map[string][]api.End{}, 0
	for _, node := range x.AllNodes() {
		switch held := x.Firmware[node.Info.NodeGUID]; {
		case node.Switch == fabric.NoSwitch && !isHostNode(node):
		case held.PSID == "" || held.Version == "":
			unread++
		default:
			if boards[held.PSID] == nil {
				boards[held.PSID] = map[string][]api.End{}
			}
			boards[held.PSID][held.Version] = append(boards[held.PSID][held.Version], x.Names.End(node, 0))
		}
	}
	for _, psid := range sortedKeys(boards) {
		versions := sortedKeys(boards[psid])
		if len(versions) < 2 {
			continue
		}
		slices.Reverse(versions)
		slices.SortStableFunc(versions, func(a, b string) int { return len(boards[psid][b]) - len(boards[psid][a]) })
		usual := boards[psid][versions[0]]
		f := x.add(fault.MixedFirmware, notice, detail(nil, "devices with PSID %s run %d versions of firmware; the commonest is %s, on %d", psid, len(versions), versions[0], len(usual)))
		for _, version := range versions[1:] {
			for _, end := range boards[psid][version] {
				f.follows(notice, detail([]api.End{end}, "%s has %s", x.name(end), version))
			}
		}
	}
	switch {
	case unread > 0 && len(boards) == 0:
		x.skip("firmware", "%s", x.whyUnread(x.NoFirmware))
	case unread > 0:
		x.skip("firmware", "that of %s is not known", count(unread, "device", "devices"))
	}
}
