package client

import (
	"slices"
	"testing"

	"weft/internal/api"
)

func TestWhichPortsANameMeans(t *testing.T) {
	ports := []api.Port{{Number: 1, GUID: "0x11", LID: 4}, {Number: 2, GUID: "0x12", LID: 8}}
	for _, c := range []struct {
		description, name string
		want              []int
	}{
		{"node01 mlx5_0", "node01", []int{1, 2}},
		{"node01 mlx5_0", "node01:2", []int{2}},
		{"node01", "8", []int{2}},
		{"node01", "5", nil},
		{"12", "12", []int{1, 2}},
		{"8", "8", []int{2}},
		{"rack:1", "rack:1", []int{1, 2}},
		{"0x10:1", "0x10:1", []int{1}},
		{"lid:4:1", "lid:4:1", []int{1}},
	} {
		node := api.Node{Name: c.description, Description: c.description, Ports: ports}
		var got []int
		for _, port := range ports {
			if isNamed(c.name, node, port) {
				got = append(got, port.Number)
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
