package roster

import (
	"testing"

	"weft/internal/ib"
)

func TestAFailedPortStillCountsToItsSubnet(t *testing.T) {
	failed := func(saw ...ib.GUID) port {
		p := port{trouble: "failed"}
		for _, guid := range saw {
			p.managers = append(p.managers, ib.NodePort{Node: guid, Port: 1})
		}
		return p
	}
	for name, c := range map[string]struct {
		ports []port
		want  int
	}{
		"none":                     {nil, -1},
		"never in service":         {[]port{failed(), failed(2)}, 1},
		"none ever in service":     {[]port{failed(), failed()}, 0},
		"two subnets":              {[]port{failed(1), failed(2)}, -1},
		"one subnet":               {[]port{failed(1, 2), failed(2)}, 0},
		"joined by a third":        {[]port{failed(1), failed(2), failed(1, 2, 3)}, 0},
		"one that is yet to sweep": {[]port{failed(1), {}}, -1},
	} {
		if got := choose(c.ports); got != c.want {
			t.Errorf("%s: chose %d, want %d", name, got, c.want)
		}
	}
}
