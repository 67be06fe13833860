package demo

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"weft/internal/sim"
	"weft/internal/topofile/shape"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func smallFabric(t *testing.T) *cables {
	topology := must(shape.Load("fattree:2x4"))
	network := must(sim.New(topology, sim.Options{}))
	t.Cleanup(network.Close)
	return &cables{network, topology}
}

func TestOnlyThePagePullsCables(t *testing.T) {
	fabric := smallFabric(t)
	page := must(servePage("127.0.0.1:0", nil, fabric))
	defer page.Close()
	host := fabric.topology.Nodes[0]
	port := func(n int) string { return fmt.Sprintf(`{"node": "%v", "port": %d}`, host.GUID, n) }
	for _, c := range []struct {
		route, body, header, value string
		status                     int
		isCabled                   bool
	}{
		{"pull", port(1), "Sec-Fetch-Site", "cross-site", http.StatusForbidden, true},
		{"pull", port(1), "Sec-Fetch-Site", "same-site", http.StatusForbidden, true},
		{"pull", port(1), "Origin", "http://other.example", http.StatusForbidden, true},
		{"pull", port(1), "Host", "rebound.example", http.StatusForbidden, true},
		{"pull", port(0), "Accept", "*/*", http.StatusBadRequest, true},
		{"pull", port(257), "Accept", "*/*", http.StatusBadRequest, true},
		{"pull", `{"node": "0x1", "port": 1}`, "Accept", "*/*", http.StatusBadRequest, true},
		{"pull", "{", "Accept", "*/*", http.StatusBadRequest, true},
		{"pull", port(1), "Sec-Fetch-Site", "same-origin", http.StatusNoContent, false},
		{"plug", port(1), "Sec-Fetch-Site", "cross-site", http.StatusForbidden, false},
		{"plug", port(1), "Sec-Fetch-Site", "same-origin", http.StatusNoContent, true},
	} {
		request := must(http.NewRequest(http.MethodPost, fmt.Sprintf("http://%s/demo/%s", page.Addr(), c.route), strings.NewReader(c.body)))
		request.Header.Set(c.header, c.value)
		request.Host = request.Header.Get("Host")
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		isCabled := must(fabric.network.InspectNode(host.ID)).Ports[1].Peer.Port != 0
		if response.StatusCode != c.status || isCabled != c.isCabled {
			t.Errorf("%+v: got status %d, and cabled %t", c, response.StatusCode, isCabled)
		}
	}
}

func TestBusyPort(t *testing.T) {
	// If this fails, the port is busy already.
	if other, err := net.Listen("tcp", DefaultAddress); err == nil {
		defer other.Close()
	}
	page := must(servePage("", nil, smallFabric(t)))
	defer page.Close()
	if got := page.Addr().String(); got == DefaultAddress || !strings.HasPrefix(got, "127.0.0.1:") {
		t.Errorf("the page is at %s", got)
	}
	if _, err := servePage(page.Addr().String(), nil, smallFabric(t)); err == nil {
		t.Error("a busy port that was asked for is no failure")
	}
}
