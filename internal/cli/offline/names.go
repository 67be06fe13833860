package offline

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"weft/internal/ib"
	"weft/internal/topofile"
)

var (
	// withPort has the forms of ibnetdiscover, the log and the QoS policy, and the one that is easiest to type.
	withPort = regexp.MustCompile(`^(.+?)\s*(?:\[(\d+)\]|\s[Pp]ort\s+(\d+)|/P(\d+)|:(\d+))$`)
	// A GUID may stand alone, or after a description as in the log.
	asGUID = regexp.MustCompile(`^(?i:0x([0-9a-f]{1,16})|([0-9a-f]{16})|.*\(0x([0-9a-f]{16})\))$`)
)

// find reads the name of a node, for which it gives port 0, or of a cabled port.
func find(t *topofile.Topology, name string) (place, error) {
	// A description may itself end like a port.
	name = strings.TrimSpace(name)
	found, portText := matches(t, name), ""
	if parts := withPort.FindStringSubmatch(name); len(found) == 0 && parts != nil {
		name, portText = parts[1], strings.Join(parts[2:], "")
		found = matches(t, name)
	}
	switch {
	case len(found) == 0:
		return place{}, fmt.Errorf("no node is called %q; name one by its description or GUID, as in %q, or a cable by either end, as in %q", name, example(t), example(t)+":1")
	case len(found) > 1:
		nodes := make([]Device, len(found))
		for i, at := range found {
			nodes[i] = deviceAt(t, at)
		}
		return place{}, fmt.Errorf("%q could be any of %s; give a GUID", name, list(nodes, false))
	case portText == "":
		return found[0], nil
	}
	whole := place{Node: found[0].Node}
	node := &t.Nodes[whole.Node]
	switch port, err := strconv.Atoi(portText); {
	case err != nil || port < 1 || port > int(node.NumPorts()):
		return place{}, fmt.Errorf("%v has no port %s: its ports are 1 to %d", deviceAt(t, whole), portText, node.NumPorts())
	case !node.Ports[port].IsCabled():
		return place{}, fmt.Errorf("%v has no cable on port %d", deviceAt(t, whole), port)
	default:
		return place{Node: whole.Node, Port: ib.PortNum(port)}, nil
	}
}

func example(t *topofile.Topology) string {
	return t.Nodes[max(0, slices.IndexFunc(t.Nodes, func(n topofile.Node) bool { return n.Type == ib.Switch }))].Description
}

// matches tries the closest kind of likeness first.
func matches(t *topofile.Topology, name string) (found []place) {
	if parts := asGUID.FindStringSubmatch(name); parts != nil {
		guid, _ := ib.ParseGUID(strings.Join(parts[1:], ""))
		if found = withGUID(t, guid); found != nil {
			return found
		}
	}
	name = strings.Trim(name, `"`)
	for _, alike := range []func(*topofile.Node) bool{
		func(n *topofile.Node) bool { return n.Description == name || n.ID == name },
		func(n *topofile.Node) bool { return strings.EqualFold(n.Description, name) },
		func(n *topofile.Node) bool { return hasWord(n.Description, name) },
	} {
		for i := range t.Nodes {
			if alike(&t.Nodes[i]) {
				found = append(found, place{Node: i})
			}
		}
		if found != nil {
			break
		}
	}
	return found
}

// hasWord finds leaf-03 in "MF0;leaf-03:MQM8700/U1", and node7 in "node7 HCA-1".
func hasWord(description, word string) bool {
	words := strings.FieldsFunc(description, func(r rune) bool { return strings.ContainsRune(" ;:/", r) })
	return slices.ContainsFunc(words, func(w string) bool { return strings.EqualFold(w, word) })
}

func withGUID(t *topofile.Topology, guid ib.GUID) []place {
	if i := slices.IndexFunc(t.Nodes, func(n topofile.Node) bool { return n.GUID == guid }); i >= 0 {
		return []place{{Node: i}}
	}
	for _, end := range endsOf(t) {
		if portAt(t, end).GUID == guid {
			return []place{end}
		}
	}
	return nil
}
