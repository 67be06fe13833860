package operate

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"weft/internal/api"
	"weft/internal/api/inspect"
	"weft/internal/events"
	"weft/internal/ib"
	"weft/internal/subnet"
)

const (
	// vportGathering is how long changes of vports are gathered, as a host brings its functions up one by one.
	vportGathering = 5 * time.Second
	// An event names up to namedVPorts of each kind. With changes on more than namedVPortHosts ports, one event has them all.
	namedVPorts, namedVPortHosts = 4, 4
)

// vportEvents turns the vports that come and go into few events.
type vportEvents struct {
	// mu guards the rest, which is nil unless a timer is set.
	mu     sync.Mutex
	ends   []api.End
	byPort map[api.End]*portChanges
}

type portChanges struct{ come, gone vportList }

// vportList counts all, and keeps the first few.
type vportList struct {
	first []subnet.VPortName
	count int
}

func (l *vportList) add(names []subnet.VPortName) {
	l.first, l.count = append(l.first, names[:min(len(names), namedVPorts-len(l.first))]...), l.count+len(names)
}

func (l *vportList) text() string {
	var words []string
	for _, v := range l.first {
		words = append(words, fmt.Sprintf("vport %d (%v)", v.Index, v.GUID))
	}
	text := strings.Join(words, ", ")
	if more := l.count - len(l.first); more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}

func (n *vportEvents) gather(changes []subnet.Event, names inspect.Names, log *events.Log) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, change := range changes {
		c, is := change.(subnet.VPortsChanged)
		if !is {
			continue
		}
		if n.byPort == nil {
			n.byPort = map[api.End]*portChanges{}
			time.AfterFunc(vportGathering, func() { n.post(log) })
		}
		end := names.End(&c.At.Node, c.At.Port)
		if n.byPort[end] == nil {
			n.ends, n.byPort[end] = append(n.ends, end), new(portChanges)
		}
		n.byPort[end].come.add(c.Come)
		n.byPort[end].gone.add(c.Gone)
	}
}

func (n *vportEvents) post(log *events.Log) {
	n.mu.Lock()
	ends, byPort := n.ends, n.byPort
	n.ends, n.byPort = nil, nil
	n.mu.Unlock()
	if len(ends) > namedVPortHosts {
		come, gone := 0, 0
		for _, news := range byPort {
			come, gone = come+news.come.count, gone+news.gone.count
		}
		log.Post(api.Event{Kind: "vport", Ends: ends, Text: fmt.Sprintf("vports of %d ports: %d came up, and %d left service", len(ends), come, gone)})
		return
	}
	for _, end := range ends {
		var parts []string
		if come := &byPort[end].come; come.count > 0 {
			parts = append(parts, come.text()+" came up")
		}
		if gone := &byPort[end].gone; gone.count > 0 {
			parts = append(parts, gone.text()+" left service")
		}
		log.Post(api.Event{Kind: "vport", Ends: []api.End{end}, Text: ib.Printable("on " + inspect.EndName(end) + ", " + strings.Join(parts, "; "))})
	}
}
