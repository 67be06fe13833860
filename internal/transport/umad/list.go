package umad

import (
	"cmp"
	"fmt"
	"slices"

	"weft/internal/ib"
)

// Local is a port of this host that may have a manager.
type Local struct {
	GUID ib.GUID
	// Name is such as "mlx5_0 port 1".
	Name    string
	HasLink bool
}

// List leaves out Ethernet ports, and those that allow no manager. If none is InfiniBand, the error says why. sysRoot stands in for /sys, if set.
func List(sysRoot string) ([]Local, error) {
	candidates, err := sysfs(cmp.Or(sysRoot, "/sys")).candidates(0)
	var ports []Local
	for _, p := range candidates {
		// The planes of an XDR port share its GUID.
		if p.smDisabled || p.guid == 0 || slices.ContainsFunc(ports, func(o Local) bool { return o.GUID == p.guid }) {
			continue
		}
		ports = append(ports, Local{GUID: p.guid, Name: fmt.Sprintf("%s port %s", ib.Printable(p.device), p.port), HasLink: p.hasLink})
	}
	return ports, err
}
