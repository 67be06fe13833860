package inventory

import (
	"errors"
	"slices"

	"weft/internal/fabric"
	"weft/internal/mad"
	"weft/internal/subnet"
)

// scoutsOfAModel is how many devices of a model are asked before the rest, if there are many.
const scoutsOfAModel = 16

var errLikeSilent = errors.New("not asked, as no device like it has answered")

// scout asks a few devices first, and returns those that are then not worth their timeouts: the models of which all
// were silent, as under a vendor key. If nobody has answered, the managers' ports are not asked either.
// ibsim hands what it does not know to the manager there, and that ends OpenSM.
func scout(view *subnet.View, nodes []fabric.NodeID, read func([]fabric.NodeID) []Device) (hopeless map[fabric.NodeID]bool) {
	models := map[uint16][]fabric.NodeID{}
	var managers []fabric.NodeID
	for _, id := range nodes {
		if _, err := agentOf(view, id); err != nil {
			continue
		}
		if hasManager(view, id) {
			managers = append(managers, id)
		} else {
			models[view.Node(id).Info.DeviceID] = append(models[view.Node(id).Info.DeviceID], id)
		}
	}
	for id, node := range view.AllNodes() {
		if len(models) > 0 || managers == nil {
			break
		}
		// Only managers' nodes are wanted, so another has to go first.
		if _, err := agentOf(view, id); err == nil && !hasManager(view, id) {
			models[node.Info.DeviceID] = []fabric.NodeID{id}
		}
	}
	var scouts []fabric.NodeID
	for _, alike := range models {
		count := min(len(alike), scoutsOfAModel)
		for i := range count {
			scouts = append(scouts, alike[i*len(alike)/count])
		}
	}
	slices.Sort(scouts)
	anyAnswer := len(scouts) == 0
	for _, d := range read(scouts) {
		if !errors.Is(d.Unknown, errSilent) {
			anyAnswer = anyAnswer || !errors.Is(d.Unknown, ErrNotYet)
			delete(models, d.Node.Info.DeviceID)
		}
	}
	hopeless = map[fabric.NodeID]bool{}
	for _, alike := range models {
		for _, id := range alike {
			_, wasAsked := slices.BinarySearch(scouts, id)
			hopeless[id] = !wasAsked
		}
	}
	for _, id := range managers {
		hopeless[id] = !anyAnswer
	}
	return hopeless
}

func hasManager(view *subnet.View, id fabric.NodeID) bool {
	for _, p := range view.PortsOf(id) {
		if p.IsEnd && p.Info.CapMask.Has(mad.CapIsSM) {
			return true
		}
	}
	return false
}
