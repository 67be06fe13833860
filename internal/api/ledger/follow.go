package ledger

import (
	"cmp"
	"slices"
	"time"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/subnet"
)

// News is what has changed, by cause.
type News struct {
	Lost, Come []Cause
	Bounced    []*Link
	// Back has the nodes that had been missing, and Replaced the switch in whose place each new one is.
	Back     map[ib.GUID]bool
	Replaced map[ib.GUID]*fabric.Node
}

// Follow takes the next view. If changes are those since the last one, which before then is, it costs what has changed.
func (l *Ledger) Follow(v, before *subnet.View, changes []subnet.Event, now time.Time) News {
	l.mu.Lock()
	defer l.mu.Unlock()
	// A standby passes over its first views while it waits for a master's ledger that may never come.
	if before != nil && l.view == nil && l.begun.IsZero() && len(l.expected)+len(l.down) == 0 {
		l.view, l.begun = before, now.Truncate(time.Second)
	}
	isAnew := l.view == nil || before != l.view
	if isAnew {
		changes, l.begun = l.compare(v), cmp.Or(l.begun, now.Truncate(time.Second))
	}
	if l.view, l.expected = v, nil; !isAnew && !slices.ContainsFunc(changes, isOfLinks) {
		return News{}
	}
	l.version++
	news := News{Back: map[ib.GUID]bool{}, Replaced: map[ib.GUID]*fabric.Node{}}
	var lost, come []*Link
	isNew := map[ib.GUID]bool{}
	for _, change := range changes {
		switch c := change.(type) {
		case subnet.LinkDown:
			lost = append(lost, &Link{A: c.A, B: c.B, Since: now, Asked: c.Asked})
			l.remember(lost[len(lost)-1])
		case subnet.LinkBounced:
			news.Bounced = append(news.Bounced, &Link{A: c.A, B: c.B})
			l.count(c.A.Name(), tally{now, 1, 0})
		case subnet.LinkUp:
			come = append(come, &Link{A: c.A, B: c.B})
		case subnet.NodeNew:
			isNew[c.Node.Info.NodeGUID] = true
		}
	}
	displaced := l.takeBack(come, isNew, &news)
	if isAnew {
		// The folder may have been another subnet's.
		displaced = append(displaced, lost...)
		for _, link := range l.down {
			displaced = append(displaced, link)
		}
	}
	l.dropUnreachable(v, displaced)
	news.Lost = Group(lost, func(node *fabric.Node) bool { return !has(v, node) })
	news.Come = Group(come, func(node *fabric.Node) bool { return isNew[node.Info.NodeGUID] })
	for _, cause := range news.Lost {
		// A switch that goes says nothing about its cables.
		for _, link := range cause.Links {
			if len(cause.Switches) == 0 && !link.Asked {
				l.count(link.A.Name(), tally{now, 1, 0})
			}
		}
	}
	return news
}

// takeBack drops what was down at the ports that have links again, and returns the links that others have taken the place of.
func (l *Ledger) takeBack(come []*Link, isNew map[ib.GUID]bool, news *News) (displaced []*Link) {
	var successors []*fabric.Node
	for _, link := range come {
		for _, end := range link.ends() {
			guid := end.Node.Info.NodeGUID
			news.Back[guid] = news.Back[guid] || isNew[guid] && len(l.at(&end.Node)) > 0
		}
	}
	for _, link := range come {
		for _, end := range link.ends() {
			old := l.down[end.Name()]
			if l.drop(old); old == nil || old.IsIn(l.view) {
				continue
			}
			displaced = append(displaced, old)
			was, is := &old.far(end.Name()).Node, &link.far(end.Name()).Node
			if guid := is.Info.NodeGUID; isSwitch(was) && isSwitch(is) && isNew[guid] && !news.Back[guid] && !has(l.view, was) && news.Replaced[guid] == nil {
				news.Replaced[guid], successors = was, append(successors, is)
			}
		}
	}
	for _, successor := range successors {
		l.handOn(news.Replaced[successor.Info.NodeGUID], successor)
	}
	return displaced
}

// handOn has a new switch lack the links that the old one had, and that have not come up on it.
func (l *Ledger) handOn(old, successor *fabric.Node) {
	for _, link := range l.at(old) {
		l.drop(link)
		moved, fits := *link, true
		for _, end := range moved.ends() {
			if end.Node.Info.NodeGUID == old.Info.NodeGUID {
				end.Node = *successor
				_, isTaken := l.view.PeerOf(end.Name())
				fits = fits && !isTaken && end.Port <= successor.Info.NumPorts
			}
		}
		if fits {
			l.remember(&moved)
		}
	}
}

func linksOf(v *subnet.View) (links []*Link) {
	for id, p := range v.AllPorts() {
		if v.IsFirstEnd(id) {
			links = append(links, &Link{A: subnet.EndAt(v.Fabric, id), B: subnet.EndAt(v.Fabric, p.Peer)})
		}
	}
	return links
}

// compare is View.Since for a view that does not follow the last one, as after a restart or a failover. The first of all has no news.
func (l *Ledger) compare(v *subnet.View) (changes []subnet.Event) {
	expected := l.expected
	if l.view != nil {
		expected = linksOf(l.view)
	}
	if len(expected) == 0 && len(l.down) == 0 {
		return nil
	}
	known, stays := make(map[ib.GUID]bool, len(expected)), make([]bool, v.PortIDs())
	for _, link := range expected {
		if known[link.A.Node.Info.NodeGUID], known[link.B.Node.Info.NodeGUID] = true, true; link.IsIn(v) {
			id := v.FindPort(link.A.Node.Info.NodeGUID, link.A.Port)
			stays[id], stays[v.Port(id).Peer] = true, true
		} else {
			changes = append(changes, subnet.LinkDown{A: link.A, B: link.B})
		}
	}
	for id, p := range v.AllPorts() {
		if !stays[id] && v.IsFirstEnd(id) {
			changes = append(changes, subnet.LinkUp{A: subnet.EndAt(v.Fabric, id), B: subnet.EndAt(v.Fabric, p.Peer)})
		}
	}
	for _, node := range v.AllNodes() {
		if !known[node.Info.NodeGUID] {
			changes = append(changes, subnet.NodeNew{Node: *node})
		}
	}
	return changes
}

// isOfLinks is false for what would have the ledger stored and copied again, with nothing new in it.
func isOfLinks(change subnet.Event) bool {
	_, isOfVPorts := change.(subnet.VPortsChanged)
	return !isOfVPorts
}
