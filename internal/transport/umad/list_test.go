package umad

import (
	"slices"
	"testing"
)

func TestListHasThePortsThatMayHaveAManager(t *testing.T) {
	m := newMachine(t)
	m.addPort("mlx5_0", 1, 0x10)
	m.addPort("mlx5_0", 2, 0x11, "state", "1: DOWN")
	m.addPort("mlx5_1", 1, 0x20, "link_layer", "Ethernet")
	m.addPort("mlx5_2", 1, 0x30, "cap_mask", "0x400")
	m.addPort("mlx5_3", 1, 0x40, "cap_mask", "0x400")
	m.addPort("smi0", 1, 0x40)
	m.addPort("smi0", 2, 0x40)
	got, err := List(m.root)
	check(t, err)
	if want := []Local{{0x10, "mlx5_0 port 1", true}, {0x40, "smi0 port 1", true}, {0x11, "mlx5_0 port 2", false}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
