package demo

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"weft/internal/api"
	"weft/internal/ib"
	"weft/internal/sim"
	"weft/internal/topofile"
)

// cables lets the page's visitor pull and plug those of a simulated fabric.
type cables struct {
	network  *sim.Network
	topology *topofile.Topology
}

// handler acts on the port that a request's body names.
func (c *cables) handler(act func(node string, port ib.PortNum) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		node, port, err := c.find(r)
		if err == nil {
			err = act(node, port)
		}
		if err == nil {
			w.WriteHeader(http.StatusNoContent)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusBadRequest)
		_ = json.NewEncoder(w).Encode(api.Error{Kind: api.Invalid, Text: ib.Printable(err.Error())}) // The client has gone.
	}
}

func (c *cables) find(r *http.Request) (node string, port ib.PortNum, err error) {
	var end api.End
	if err := json.NewDecoder(r.Body).Decode(&end); err != nil {
		return "", 0, fmt.Errorf("the body must be JSON with a node's GUID and a port: %w", err)
	}
	i := slices.IndexFunc(c.topology.Nodes, func(n topofile.Node) bool { return n.GUID.String() == end.Node })
	// To the simulator, port 0 means every cable of the node.
	if i < 0 || end.Port < 1 || end.Port > int(c.topology.Nodes[i].NumPorts()) {
		return "", 0, fmt.Errorf("there is no port %d of a node %.40q", end.Port, end.Node)
	}
	return c.topology.Nodes[i].ID, ib.PortNum(end.Port), nil
}
