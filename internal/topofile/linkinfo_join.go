package topofile

import (
	"fmt"
	"strings"

	"weft/internal/ib"
)

// maxAdapterPort tells an adapter that iblinkinfo did not list from a switch that is missing from the file.
const maxAdapterPort = 2

// sighting is a port as both ends of its cable describe it. Without -l, the far end does not give its GUID.
type sighting struct {
	guid        ib.GUID
	lid         ib.LID
	port        ib.PortNum
	description string
}

// cableKey has the near end first.
func (r *row) cableKey() [2]sighting {
	near := sighting{r.near.guid, r.near.lid, r.near.port, strings.TrimSpace(r.description)}
	if r.far.guid == 0 {
		near.guid = 0
	}
	return [2]sighting{near, {r.far.guid, r.far.lid, r.far.port, strings.TrimSpace(r.farDescription)}}
}

// joinLinkInfo finds each row's far end, and makes the rows into those that ibnetdiscover -p would print.
func (p *parser) joinLinkInfo() error {
	rows := p.linkInfo.rows
	guessKinds(rows)
	byCable, keys := make(map[[2]sighting]*row, len(rows)), make([][2]sighting, len(rows))
	for i := range rows {
		r := &rows[i]
		if keys[i] = r.cableKey(); r.far.port == 0 {
			continue
		}
		if twin := byCable[keys[i]]; twin != nil {
			return p.errorAt(r.line, fmt.Errorf("this cable cannot be told from that on line %d: if the ports have no LIDs yet, use iblinkinfo -l or ibnetdiscover", twin.line))
		}
		byCable[keys[i]] = r
	}
	var unlisted []row
	for i := range rows {
		r := &rows[i]
		if r.far.port == 0 {
			continue
		}
		if far := byCable[[2]sighting{keys[i][1], keys[i][0]}]; far != nil {
			r.far = far.near
			continue
		}
		if p.linkInfo.listsAdapters || r.near.kind != ib.Switch || r.far.port > maxAdapterPort {
			return p.errorAt(r.line, fmt.Errorf("port %d of %s is not listed as leading back here: is the file cut short, or of only a part of the fabric?",
				r.far.port, excerpt(r.farDescription)))
		}
		if r.far.kind = ib.Adapter; r.far.guid == 0 {
			r.far.guid = p.settings.newNode(ib.Adapter, maxAdapterPort).Ports[r.far.port].GUID
		}
		unlisted = append(unlisted, r.reversed())
	}
	p.rows = append(append(p.rows, rows...), unlisted...)
	return nil
}

// guessKinds is for iblinkinfo -l, which does not say. Only a switch has one GUID on several ports.
func guessKinds(rows []row) {
	ports := map[ib.GUID]int{}
	for i := range rows {
		ports[rows[i].near.guid]++
	}
	for i := range rows {
		switch near := &rows[i].near; {
		case near.kind != 0:
		case ports[near.guid] > 1 || near.port > maxAdapterPort:
			near.kind = ib.Switch
		default:
			near.kind = ib.Adapter
		}
	}
}

// reversed is the same cable from its other end.
func (r *row) reversed() row {
	return row{line: r.line, near: r.far, far: r.near, description: r.farDescription, farDescription: r.description, can: r.can}
}
