package auto

import (
	"slices"

	"weft/internal/route/graph"
)

// sender is a switch, and the number of hosts whose packets for some LIDs pass it.
type sender struct {
	at    graph.SwitchID
	hosts int64
}

func (n *network) firstSenders() (senders []sender) {
	for _, at := range n.Leaves {
		senders = append(senders, sender{at, int64(len(n.Hosts[at]))})
	}
	return senders
}

// climb adds the level that the last senders reach by their cables to one parent, and
// counts the routes on those. dealt has the number of LIDs for each uplink.
func (d *deal) climb(senders [][]sender, parent int, dealt *[256]int) [][]sender {
	if senders == nil {
		return nil
	}
	var above []sender
	index := map[graph.SwitchID]int{}
	for _, s := range senders[len(senders)-1] {
		reached := graph.NoSwitch
		for number, a := range d.uplinks[s.at] {
			if isThere(a) && d.parentOf[s.at][number] == parent {
				reached = a.To
				d.routesUp[a.Channel] += s.hosts * int64(dealt[number])
			}
		}
		if reached == graph.NoSwitch {
			continue
		}
		if _, ok := index[reached]; !ok {
			index[reached], above = len(above), append(above, sender{at: reached})
		}
		above[index[reached]].hosts += s.hosts
	}
	return append(slices.Clip(senders), above)
}
