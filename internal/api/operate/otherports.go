package operate

import (
	"context"
	"time"

	"weft/internal/api"
	"weft/internal/api/inspect"
	"weft/internal/fabric"
	"weft/internal/ib"
)

// otherPortsPatience keeps a silent adapter from holding up an answer.
const otherPortsPatience = time.Second

// unknownPort is the place in an answer for the state of a port that is not on the fabric.
type unknownPort struct {
	end           api.End
	state, subnet *string
}

// readUnknown fills in those whose adapters answer. Only a manager takes a link beyond Init.
func (b *Backend) readUnknown(ctx context.Context, s *inspect.Subnet, ports []unknownPort) {
	if len(ports) == 0 {
		return
	}
	ids := make([]fabric.PortID, len(ports))
	for i, port := range ports {
		ids[i] = s.FindPort(placeOfEnd(port.end).Node, ib.PortNum(port.end.Port))
	}
	ctx, cancel := context.WithTimeout(ctx, otherPortsPatience)
	defer cancel()
	infos := b.Manager.OtherPorts(ctx, s.Fabric, ids)
	for i, port := range ports {
		info, isRead := infos[ids[i]]
		if !isRead {
			continue
		}
		if *port.state = inspect.StateName(info.State); info.State == ib.StateInit {
			*port.subnet = "unmanaged"
		} else if info.IsUp() {
			*port.subnet = "other"
		}
	}
}
