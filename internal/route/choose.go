package route

import "weft/internal/route/graph"

func chooseOrder(n *network) *order {
	root := 0
	for at := range n.Switches {
		if len(n.hosts[at]) > 0 && (len(n.hosts[root]) == 0 || len(n.arcs[at]) > len(n.arcs[root])) {
			root = at
		}
	}
	topDown, _ := n.breadthFirst(graph.SwitchID(root))
	return newOrder(n, topDown)
}
