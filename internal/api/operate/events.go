package operate

import (
	"errors"
	"slices"

	"weft/internal/api"
	"weft/internal/api/inspect"
	"weft/internal/ib"
	"weft/internal/nodename"
)

// Events implements api.Backend.
func (b *Backend) Events(filter api.EventFilter) (api.EventPage, error) {
	if filter.Node == "" {
		return b.history.log.Find(filter, nil)
	}
	isAt, unknown := b.endsCalled(filter.Node)
	if refusal, ok := errors.AsType[*api.Error](unknown); ok && refusal.Kind == api.Invalid {
		return api.EventPage{}, unknown
	}
	page, err := b.history.log.Find(filter, isAt)
	if err == nil && unknown != nil && len(page.Events) == 0 && filter.After == 0 && filter.Before == 0 {
		err = api.Errorf(api.NotFound, "no such event is kept, and no node on the fabric or missing from it is called %.80q", filter.Node)
	}
	return page, err
}

// endsCalled also goes by the names in the events themselves, for nodes that have been replaced or forgotten, and for when
// the fabric cannot be seen. It is of use even if the error says that the name is not known now.
func (b *Backend) endsCalled(name string) (func(api.End) bool, error) {
	var named inspect.Selection
	s, err := b.inspect()
	if err == nil {
		named, err = s.FindAll(name)
	}
	listed, _ := nodename.Expand(name)
	if listed == nil {
		listed = []string{name}
	}
	// ports has, for each name or GUID, the ports that are asked for. Port 0 stands for all.
	ports := map[string][]ib.PortNum{}
	for _, one := range listed {
		node, port, hasPort := nodename.CutPort(one)
		if _, isGUID := nodename.AsGUID(one); !hasPort || isGUID {
			node, port = one, 0
		}
		if guid, isGUID := nodename.AsGUID(node); isGUID {
			ports[guid.String()] = append(ports[guid.String()], port)
		} else if !nodename.IsAddress(node) {
			ports["="+nodename.Key(node)] = append(ports["="+nodename.Key(node)], port)
		}
	}
	return func(e api.End) bool {
		at := ib.NodePort(placeOfEnd(e))
		asked := slices.Clone(ports[e.Node])
		for _, form := range nodename.Forms(e.Name) {
			asked = append(asked, ports["="+form]...)
		}
		return named.Touches(at) || slices.ContainsFunc(asked, func(port ib.PortNum) bool { return port == 0 || at.Port == 0 || port == at.Port })
	}, err
}
