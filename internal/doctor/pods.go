package doctor

import (
	"slices"
	"weft/internal/fabric"
	"weft/internal/fault"
)

// checkPods finds the leaves that all have one spine fewer than most leaves, which peers alone cannot show.
func (x *exam) checkPods(spines map[fabric.SwitchID][]fabric.SwitchID, bundles []int) {
	sizes := map[int]int{}
	for _, above := range spines {
		sizes[len(above)]++
	}
	usual, times := commonest(sizes)
	if 2*times <= len(spines) {
		return
	}
	pods := map[fabric.SwitchID][]fabric.SwitchID{}
	usualBundles := map[int]bool{}
	for _, leaf := range sortedKeys(spines) {
		switch above := spines[leaf]; {
		case len(above) == usual:
			usualBundles[bundles[leaf]] = true
		case len(above) == usual-1 && len(above) > 1 && len(x.tiers[leaf].up) < usual:
			pods[above[0]] = append(pods[above[0]], leaf)
		}
	}
	for _, first := range sortedKeys(pods) {
		leaves := pods[first]
		// A smaller pod has fewer leaves too, and a spine that another finding is about needs no second one.
		if 2*len(leaves) <= len(x.tiers[first].down) || x.isSmallerPod(first, spines, usual) || slices.ContainsFunc(leaves, func(leaf fabric.SwitchID) bool {
			return x.doubtful(leaf) > 0 || !x.hasFreePort(leaf) || !usualBundles[bundles[leaf]]
		}) {
			continue
		}
		f := x.add(fault.MissingSwitch, warning, detail(x.ends(x.Port0(first)), "a spine beside %s seems to be missing: its %d leaves have %d spines, where the others have %d",
			x.switchName(first), len(leaves), usual-1, usual))
		for _, leaf := range leaves {
			x.lacks[leaf] = f
			f.follows(warning, detail(x.ends(x.Port0(leaf)), "%s has %d uplinks", x.switchName(leaf), x.tiers[leaf].uplinks))
		}
	}
}

// isSmallerPod reports whether a spine has fewer leaves than every spine of the pods of the usual size.
func (x *exam) isSmallerPod(spine fabric.SwitchID, spines map[fabric.SwitchID][]fabric.SwitchID, usual int) bool {
	for _, above := range spines {
		if len(above) == usual && len(x.tiers[above[0]].down) <= len(x.tiers[spine].down) {
			return false
		}
	}
	return true
}
