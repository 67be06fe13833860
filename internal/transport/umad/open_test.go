package umad

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"testing"

	"weft/internal/ib"
	"weft/internal/transport"
)

const smDisabledMask = "0xa651ec48"

func TestOpenSaysWhatIsWrongAndWhatToDo(t *testing.T) {
	onePort := func(m *machine) { m.addPort("mlx5_0", 1, 0xa1) }
	ethernet := func(m *machine) { m.addPort("mlx5_1", 1, 0xe1, "link_layer", "Ethernet") }
	card := func(m *machine) { m.write("bus/pci/devices/0000:3b:00.0/class", "0x020700") }
	for name, c := range map[string]struct {
		setUp func(m *machine)
		guid  ib.GUID
		want  []string
	}{
		"no adapter":           {func(*machine) {}, 0, []string{"no InfiniBand adapter", "weft demo"}},
		"no adapter, by GUID":  {func(*machine) {}, 0xa1, []string{"no InfiniBand adapter"}},
		"no driver":            {card, 0, []string{"0000:3b:00.0 has no driver", "modprobe mlx5_ib"}},
		"no driver, with RoCE": {func(m *machine) { card(m); ethernet(m) }, 0, []string{"has no driver"}},
		"no ib_umad":           {func(m *machine) { onePort(m); m.remove("class/infiniband_mad") }, 0, []string{"modprobe ib_umad"}},
		"another ABI":          {func(m *machine) { onePort(m); m.write("class/infiniband_mad/abi_version", "6") }, 0, []string{`version "6"`}},
		"no umad entry":        {func(m *machine) { onePort(m); m.remove("class/infiniband_mad/umad0") }, 0, []string{"no umad device for mlx5_0"}},
		"Ethernet only":        {ethernet, 0, []string{"mlx5_1 port 1", "is Ethernet", "link type"}},
		"Ethernet, by GUID":    {func(m *machine) { onePort(m); ethernet(m) }, 0xe1, []string{"is Ethernet"}},
		"unknown GUID": {
			func(m *machine) { onePort(m); m.addPort("mlx5_0", 2, 0xa2) }, 0xbad,
			[]string{"0x0000000000000bad", "mlx5_0 port 1 (0x00000000000000a1), mlx5_0 port 2 (0x00000000000000a2)"},
		},
		"no permission": {
			func(m *machine) { onePort(m); m.addPort("mlx5_1", 1, 0xb1); m.denied["umad0"] = syscall.EACCES }, 0,
			[]string{"no permission to open /dev/infiniband/umad0", "root"},
		},
		"no permission for issm": {func(m *machine) { onePort(m); m.denied["issm0"] = syscall.EPERM }, 0, []string{"no permission", "issm0"}},
		"no device node":         {func(m *machine) { onePort(m); m.denied["umad0"] = syscall.ENOENT }, 0, []string{"umad0 does not exist", "container"}},
		"IsSMdisabled":           {func(m *machine) { m.addPort("mlx5_0", 1, 0xa1, "cap_mask", smDisabledMask) }, 0, []string{"IsSMdisabled", "-g"}},
		"no QP0":                 {func(m *machine) { onePort(m); m.noQP0["umad0"] = true }, 0, []string{"no QP0", "virtual function"}},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			c.setUp(m)
			_, err := m.open(c.guid, transport.Manager)
			wantError(t, err, c.want...)
			if errors.Is(err, transport.ErrManagerRunning) || len(m.held()) > 0 {
				t.Errorf("got %v, with %v left open", err, m.held())
			}
		})
	}
}

func TestChoiceOfPort(t *testing.T) {
	m := newMachine(t)
	m.addPort("mlx5_6", 1, 0x61)
	m.addPort("mlx5_5", 2, 0x0002c90300a1b252)
	m.addPort("mlx5_5", 1, 0x51, "state", "1: DOWN")
	m.addPort("mlx5_0", 1, 0x01, "link_layer", "Ethernet", "state", "4: ACTIVE")
	m.addPort("mlx5_1", 1, 0x11, "cap_mask", smDisabledMask)
	m.addPort("mlx5_2", 1, 0x21)
	m.noQP0["umad5"] = true
	m.addPort("switch0", 0, 0x70)
	m.remove("class/infiniband/switch0/ports/0/link_layer")

	for guid, n := range map[ib.GUID]string{0: "1", 0x0002c90300a1b252: "1", 0x61: "0", 0x51: "2", 0x70: "6"} {
		p, err := m.open(guid, transport.Manager)
		check(t, err)
		if want := []string{"umad" + n, "umad" + n, "issm" + n}; !slices.Equal(m.held(), want) {
			t.Errorf("GUID %s opened %v, want %v", guid, m.held(), want)
		}
		check(t, p.Close())
	}
}

func TestOnlyPortOpensWithoutALink(t *testing.T) {
	m := newMachine(t)
	m.addPort("mlx5_0", 1, 0xa1, "state", "1: DOWN")
	p, err := m.open(0, transport.Manager)
	check(t, err)
	if got, want := fmt.Sprint(p), "mlx5_0 port 1 (0x00000000000000a1)"; got != want {
		t.Errorf("opened %q, want %q", got, want)
	}
}

func TestSecondManagerIsRefusedAndTakesNoOtherPort(t *testing.T) {
	m := newMachine(t)
	m.addPort("mlx5_0", 1, 0xa1)
	m.addPort("mlx5_1", 1, 0xb1)
	refused := func(holder string) {
		_, err := m.open(0, transport.Manager)
		if !errors.Is(err, transport.ErrManagerRunning) {
			t.Errorf("beside %s: %v", holder, err)
		}
		wantError(t, err, "mlx5_0 port 1", "stop it")
	}
	first, err := m.open(0, transport.Manager)
	check(t, err)
	refused("a manager")
	check(t, first.Close())

	_, err = m.openDevice("/dev/infiniband/issm0")
	check(t, err)
	refused("a holder of issm alone")
}

func TestClientNeedsNeitherIsSMNorQP0(t *testing.T) {
	m := newMachine(t)
	m.addPort("mlx5_0", 1, 0xa1, "cap_mask", smDisabledMask)
	m.noQP0["umad0"] = true
	m.denied["issm0"] = syscall.EACCES
	p, err := m.open(0, transport.Client)
	check(t, err)
	check(t, p.Send(saQuery()))
	wantError(t, p.Send(smpQuery()), "cannot send management class 0x81")
	for _, a := range m.opened[1].agents {
		if a.methods != [2]uint64{} {
			t.Errorf("a client claims requests: %+v", a)
		}
	}
}

func TestTheHalvesOfAnXDRPortArePaired(t *testing.T) {
	m := newMachine(t)
	m.addPort("mlx5_0", 1, 0xa1, "cap_mask", smDisabledMask) // umad0
	m.addPort("mlx5_1", 1, 0xb1, "cap_mask", smDisabledMask) // umad1
	m.noQP0["umad0"], m.noQP0["umad1"] = true, true
	_, err := m.open(0xb1, transport.Manager)
	wantError(t, err, "rdma dev add smi0 type SMI parent mlx5_1")

	// Their names are in the other order, and the first plane of one has no link.
	m.addPort("smi0", 1, 0xb1, "state", "1: DOWN") // umad2
	m.addPort("smi0", 2, 0xb1)                     // umad3
	m.addPort("smi1", 1, 0xa1)                     // umad4
	for guid, want := range map[ib.GUID][]string{
		0: {"umad3", "umad1", "issm3"}, 0xb1: {"umad3", "umad1", "issm3"}, 0xa1: {"umad4", "umad0", "issm4"},
	} {
		p, err := m.open(guid, transport.Manager)
		check(t, err)
		qp0, qp1 := m.opened[len(m.opened)-3], m.opened[len(m.opened)-2]
		check(t, errors.Join(p.Send(smpQuery()), p.Send(saQuery())))
		if !slices.Equal(m.held(), want) || len(qp0.written) != 1 || len(qp1.written) != 1 {
			t.Errorf("GUID %s opened %v, want %v, and sent %d and %d", guid, m.held(), want, len(qp0.written), len(qp1.written))
		}
		check(t, p.Close())
	}
}
