package discover

import (
	"fmt"
	"slices"

	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
)

// device is a node as the explorer met it. Each sighting of an adapter or a
// router is a device of its own, with one port: whether two sightings are two
// ports of a node, or two nodes with one GUID, is settled afterwards.
type device struct {
	// node.Info is as read on route.
	node       fabric.Node
	route      mad.Route
	switchInfo mad.SwitchInfo
	// ports is indexed by port number on a switch.
	ports []port
	// err is why the device could not be read in full.
	err error
	// cached says that the device was silent, and that some of this is from the previous fabric.
	cached bool
	// placed says that it is in the new fabric, where its ports start at port0.
	placed bool
	port0  fabric.PortID
	// otherWay is a port, besides the first, through which a switch has answered.
	otherWay      *port
	triedOtherWay bool
}

type port struct {
	device *device
	num    ib.PortNum
	info   mad.PortInfo
	// sees is the port that a probe through this one came to, judging by the GUID
	// in the answer. Only two ports that see each other are a link.
	sees *port
	// trouble is why an up port sees nothing.
	trouble error
	// cached says that the probe went unanswered, and sees is from the previous fabric.
	cached bool
}

func newDevice(info *mad.NodeInfo, route mad.Route) *device {
	d := &device{node: fabric.Node{Info: *info}, route: route}
	if !d.isSwitch() {
		d.ports = []port{{device: d, num: info.LocalPort}}
		return d
	}
	d.ports = make([]port, int(info.NumPorts)+1)
	for i := range d.ports {
		d.ports[i] = port{device: d, num: ib.PortNum(i)}
	}
	return d
}

func (d *device) isSwitch() bool { return d.node.Info.Type == ib.Switch }

func (d *device) inService() bool {
	return slices.ContainsFunc(d.ports, func(p port) bool { return p.num != 0 && p.info.State == ib.StateActive })
}

// end is the port that has the device's address.
func (d *device) end() *port { return &d.ports[0] }

// port is the device's port of that number, or nil.
func (d *device) port(num ib.PortNum) *port {
	switch {
	case d.isSwitch() && int(num) < len(d.ports):
		return &d.ports[num]
	case d.end().num == num:
		return d.end()
	default:
		return nil
	}
}

// isLinked reports whether both ends agree on the link.
func (p *port) isLinked() bool { return p.sees != nil && p.sees != p && p.sees.sees == p }

func (p *port) name() string { return fmt.Sprintf("%s port %d", p.device.node.Name(), p.num) }

// unreadablePortError is the failure to read one of a switch's ports.
type unreadablePortError struct{ error }

// badDeviceError says why a device cannot be managed.
type badDeviceError string

func (e badDeviceError) Error() string { return string(e) }

func checkNodeInfo(info *mad.NodeInfo, route mad.Route) error {
	atPort0 := info.Type == ib.Switch && route.Hops() == 0
	switch {
	case !info.Type.IsValid():
		return badDeviceError(fmt.Sprintf("its node type is %d", uint8(info.Type)))
	case info.PortGUID == 0:
		return badDeviceError("its port GUID is zero")
	case info.NumPorts == 0 || info.NumPorts > ib.MaxPortNum:
		return badDeviceError(fmt.Sprintf("%v says that it has %d ports", info.NodeGUID, info.NumPorts))
	case info.LocalPort > info.NumPorts || info.LocalPort == 0 && !atPort0:
		return badDeviceError(fmt.Sprintf("%v says that it was reached on port %d of %d", info.NodeGUID, info.LocalPort, info.NumPorts))
	default:
		return nil
	}
}
