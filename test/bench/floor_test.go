package bench_test

import (
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
	"weft/test/judge"
)

// floor is a limit to any manager's start. It is what the simulator and its sockets take for that many
// Gets of LFT blocks, from a client that keeps weft's window full and does nothing else.
func (t *trial) floor(nodes []*judge.Node, gets int64) (took, simCPU time.Duration) {
	const window = 32
	var requests [][]byte
	for _, node := range nodes {
		if node.Type == ib.Switch {
			requests = append(requests, mad.Marshal(new(mad.NewDirectedSMP(node.Route(), mad.MethodGet, mad.AttrLinearTable, 0))))
		}
	}
	cpu, began := t.sim.CPU(), time.Now()
	for i := range gets + window {
		if i >= window {
			_, err := t.port.Receive()
			t.must(err)
		}
		if i < gets {
			t.must(t.port.Send(transport.Packet{Peer: transport.Directed(), MAD: requests[i*int64(len(requests))/gets]}))
		}
	}
	return time.Since(began), t.sim.CPU() - cpu
}
