package umad

import (
	"errors"
	"fmt"
	"strings"

	"weft/internal/ib"
	"weft/internal/transport"
)

const (
	trySimulator    = "to try weft without one, run `weft demo`"
	usePhysicalPort = "run on the host that owns the adapter, or choose another port with -g"
)

var (
	errManagerRunning = fmt.Errorf("%w: stop it (for OpenSM, `systemctl stop opensm`), or choose another port with -g",
		transport.ErrManagerRunning)
	errNoModule = errors.New("the kernel module ib_umad is not loaded: run `modprobe ib_umad`")
)

func noAdapterError(pciAddress string) error {
	if pciAddress != "" {
		return fmt.Errorf("the InfiniBand adapter at PCI address %s has no driver loaded: "+
			"run `modprobe mlx5_ib` (mlx4_ib for ConnectX-3 and older), then `modprobe ib_umad`", pciAddress)
	}
	return errors.New("no InfiniBand adapter was found: if this machine has one, load its driver " +
		"(such as `modprobe mlx5_ib`) and `modprobe ib_umad`; " + trySimulator)
}

func notInfiniBandError(ports []localPort) error {
	return fmt.Errorf("%s: only an InfiniBand port has a subnet manager, and Ethernet (RoCE) needs none; "+
		"if the adapter can do both, change its link type (`mstconfig -d DEVICE set LINK_TYPE_P1=IB`) and reboot",
		list(ports, func(p localPort) string { return fmt.Sprintf("%s is %s", p, p.linkLayer) }))
}

func unknownGUIDError(guid ib.GUID, ports []localPort) error {
	return fmt.Errorf("no port on this machine has the GUID %s; give -g one of: %s", guid, list(ports, localPort.String))
}

func list(ports []localPort, describe func(localPort) string) string {
	texts := make([]string, len(ports))
	for i, p := range ports {
		texts[i] = describe(p)
	}
	return strings.Join(texts, ", ")
}
