package operate

import (
	"fmt"
	"slices"
	"strings"

	"weft/internal/api"
	"weft/internal/api/inspect"
	"weft/internal/api/ledger"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/subnet"
)

func (b *Backend) narrator(view *subnet.View) narrator {
	return narrator{view, b.names(), b.Manager.Intent()}
}

// lossAlarms is empty while the fabric cannot be seen, which is an alarm of its own.
func (b *Backend) lossAlarms() []fault.Standing {
	view := b.Manager.Seen()
	if view == nil {
		return nil
	}
	return b.narrator(&view.View).alarms(b.history.ledger.Down(&view.View))
}

func (n narrator) downLinks(down []*ledger.Link) []api.Link {
	links := make([]api.Link, len(down))
	for i, link := range down {
		links[i] = api.Link{A: n.end(&link.A), B: n.end(&link.B), State: "down", DownSince: new(link.Since)}
	}
	return links
}

// missing are the nodes at the ends of some links that are not on the fabric.
func (n narrator) missing(down []*ledger.Link) []api.Missing {
	nodes, index := []api.Missing{}, map[ib.GUID]int{}
	for i, link := range n.downLinks(down) {
		markDrained(&link, n.asked)
		markDisabled(&link, n.asked)
		for _, end := range [...]*subnet.End{&down[i].A, &down[i].B} {
			guid := end.Node.Info.NodeGUID
			if n.isGone(&end.Node) {
				if _, isListed := index[guid]; !isListed {
					index[guid] = len(nodes)
					nodes = append(nodes, api.Missing{GUID: link.A.Node, Name: link.A.Name, Type: inspect.NodeType(&end.Node), Drained: n.isDrained(&end.Node, 0)})
				}
				node := &nodes[index[guid]]
				if node.Links = append(node.Links, link); down[i].Since.After(node.Since) {
					node.Since = down[i].Since
				}
			}
			link.A, link.B = link.B, link.A
		}
	}
	slices.SortStableFunc(nodes, func(a, b api.Missing) int { return inspect.CompareNodes(a.Type, a.Name, b.Type, b.Name) })
	return nodes
}

// Missing implements api.Backend.
func (b *Backend) Missing(text string) ([]api.Missing, error) {
	s, err := b.inspect()
	if err != nil {
		return nil, err
	}
	nodes := b.narrator(&s.View.View).missing(b.history.ledger.Down(&s.View.View))
	if text == "" {
		return nodes, nil
	}
	// Text that names no node may still be part of a name.
	named, _ := s.FindAll(text)
	return slices.DeleteFunc(nodes, func(node api.Missing) bool {
		guid, _ := ib.ParseGUID(node.GUID)
		return !named.Has(ib.NodePort{Node: guid}) && !strings.Contains(strings.ToLower(node.Name+"\n"+node.GUID), strings.ToLower(text))
	}), nil
}

// Forget implements api.Backend.
func (b *Backend) Forget(name string) (api.Forgotten, error) {
	s, err := b.inspect()
	if err != nil {
		return api.Forgotten{}, err
	}
	if b.history.follower.isOn.Load() {
		return api.Forgotten{}, b.notMaster()
	}
	isPicked := func(ib.NodePort) bool { return true }
	if name != "" {
		named, err := s.FindAll(name)
		if err != nil {
			return api.Forgotten{}, err
		}
		isPicked = named.Has
	}
	n := b.narrator(&s.View.View)
	links := b.history.ledger.Forget(n.view, isPicked)
	forgotten := api.Forgotten{Nodes: n.missing(links), Links: n.downLinks(links)}
	if len(links) == 0 && name != "" {
		return forgotten, api.Errorf(api.NotFound, "nothing is missing at %.80q; weft nodes --missing and weft links --down list what is", name)
	} else if len(links) == 0 {
		return forgotten, nil
	}
	// A switch that has lost only one of its links here is still missed.
	still := map[string]bool{}
	for _, node := range n.missing(b.history.ledger.Down(n.view)) {
		still[node.GUID] = true
	}
	forgotten.Nodes = slices.DeleteFunc(forgotten.Nodes, func(node api.Missing) bool { return still[node.GUID] })
	b.announceForgotten(forgotten, n.link(links[0], "is forgotten"))
	if err := b.history.archive.store(b.Manager.Settings().History, true); err != nil {
		return forgotten, api.Errorf(api.Unavailable, "it is forgotten, but may be missed again after a restart: %v", err)
	}
	return forgotten, nil
}

func (b *Backend) announceForgotten(forgotten api.Forgotten, ofFirstLink string) {
	event := api.Event{Kind: "forget", Text: ofFirstLink}
	if len(forgotten.Nodes) > 0 {
		event.Text = forgotten.Nodes[0].Name + " is forgotten"
	}
	if len(forgotten.Links) > 1 {
		event.Text += fmt.Sprintf(" (nodes in all: %d, links: %d)", len(forgotten.Nodes), len(forgotten.Links))
	}
	for _, link := range forgotten.Links {
		event.Ends = append(event.Ends, link.A, link.B)
	}
	b.Manager.Log.Info(event.Text)
	b.history.log.Post(event)
}
