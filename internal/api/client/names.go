package client

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"weft/internal/api"
	"weft/internal/nodename"
)

// Segment is a name as one part of a route. Dots are escaped too, since ".." would leave the route.
func Segment(name string) string { return strings.ReplaceAll(url.PathEscape(name), ".", "%2E") }

// Nodes returns the node of that name with its ports, or else all that have the text in their names.
func (c Client) Nodes(ctx context.Context, text string) ([]api.Node, error) {
	var nameErr error
	if text != "" {
		node, err := Get[api.Node](ctx, c, "nodes/"+Segment(text), nil)
		if _, refused := errors.AsType[*api.Error](err); !refused {
			return []api.Node{node}, err
		}
		nameErr = err
	}
	nodes, err := Get[[]api.Node](ctx, c, "nodes", url.Values{"q": {text}})
	if err == nil && len(nodes) == 0 {
		err = nameErr
	}
	return nodes, err
}

// PortGUIDs turns a member's name into port GUIDs: all of a node's, or that of one port or vport. Each name of a host list must fit one node.
func (c Client) PortGUIDs(ctx context.Context, name string) (guids []string, err error) {
	listed, err := nodename.Expand(name)
	if err != nil {
		return nil, fmt.Errorf("cannot read the hosts: %w", err)
	}
	if listed == nil {
		listed = []string{name}
	}
	for _, one := range listed {
		more, err := c.portGUIDsOf(ctx, one)
		if err != nil {
			return nil, err
		}
		guids = append(guids, more...)
	}
	return guids, nil
}

func (c Client) portGUIDsOf(ctx context.Context, name string) ([]string, error) {
	node, err := Get[api.Node](ctx, c, "nodes/"+Segment(name), nil)
	if guid, isGUID := nodename.AsGUID(name); isGUID {
		// Any but a node's GUID stands for itself, as its port may be absent or an alias.
		if node.GUID != guid.String() || slices.ContainsFunc(node.Ports, func(port api.Port) bool { return port.GUID == node.GUID }) {
			return []string{guid.String()}, nil
		}
	}
	if err != nil {
		return nil, err
	}
	if node.NamedVPort != nil {
		return []string{node.NamedVPort.GUID}, nil
	}
	var guids []string
	for _, port := range node.Ports {
		if port.GUID != "" && slices.Contains(node.NamedPorts, port.Number) {
			guids = append(guids, port.GUID)
		}
	}
	if guids == nil {
		return nil, fmt.Errorf("%q names no port that has a GUID; 'weft nodes %s' lists them", name, node.GUID)
	}
	return guids, nil
}
