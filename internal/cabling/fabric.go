package cabling

import (
	"cmp"
	"fmt"
	"strings"

	"weft/internal/ib"
	"weft/internal/nodename"
)

// Fabric is how a subnet is cabled.
type Fabric struct {
	Devices []Device
	Links   []Link
	// Unanswered are the ports with a link to a device that is silent, or left out.
	Unanswered []Port
	// Disabled are the switches' ports that are.
	Disabled []Port
	// NameMap is the node name map.
	NameMap map[ib.GUID]string
}

// Device is a switch, an adapter or a router.
type Device struct {
	GUID        ib.GUID
	Description string
	Kind        ib.NodeType
	NumPorts    ib.PortNum
	// PortGUIDs has the ports that have one, which on a switch is port 0.
	PortGUIDs map[ib.PortNum]ib.GUID
}

// Port is one of a device's. Device is an index into Fabric.Devices.
type Port struct {
	Device int
	Num    ib.PortNum
}

// Link joins two ports.
type Link struct {
	Ends  [2]Port
	Width ib.Width
	Speed ib.Speed
	// Best is set if both ends enable more than it runs at, and is such as "4x HDR".
	Best string
}

// linkEnd is Fabric.Links[link].Ends[side].
type linkEnd struct{ link, side int }

func (e linkEnd) other() linkEnd { return linkEnd{e.link, 1 - e.side} }

// index finds what a fabric has.
type index struct {
	*Fabric
	directory *nodename.Directory
	// byGUID has Num 0 for a GUID that names a whole device.
	byGUID map[ib.GUID]Port
	linkAt map[Port]linkEnd
	// linksOf has each device's ends.
	linksOf [][]linkEnd
	// sharing counts the devices that have each name.
	sharing    map[string]int
	unanswered map[Port]bool
	disabled   map[Port]bool
}

func newIndex(f *Fabric) *index {
	x := &index{
		Fabric: f, directory: nodename.NewDirectory(f.NameMap), byGUID: make(map[ib.GUID]Port, 2*len(f.Devices)), linkAt: make(map[Port]linkEnd, 2*len(f.Links)),
		linksOf: make([][]linkEnd, len(f.Devices)), sharing: make(map[string]int, len(f.Devices)), unanswered: map[Port]bool{}, disabled: map[Port]bool{},
	}
	for i := range f.Devices {
		for number, guid := range f.Devices[i].PortGUIDs {
			x.byGUID[guid] = Port{i, number}
		}
	}
	for i := range f.Devices {
		d := &f.Devices[i]
		x.byGUID[d.GUID] = Port{Device: i}
		x.directory.Describe(d.GUID, d.Description)
		x.sharing[x.shortName(i)]++
	}
	for i := range f.Links {
		for side, port := range f.Links[i].Ends {
			x.linkAt[port] = linkEnd{i, side}
			x.linksOf[port.Device] = append(x.linksOf[port.Device], linkEnd{i, side})
		}
	}
	for _, port := range f.Disabled {
		x.disabled[port] = true
	}
	for _, port := range f.Unanswered {
		x.unanswered[port] = true
	}
	return x
}

func (x *index) portOf(e linkEnd) Port { return x.Links[e.link].Ends[e.side] }

func (x *index) isSwitch(device int) bool { return x.Devices[device].Kind == ib.Switch }

func (x *index) name(device int) string {
	return cmp.Or(x.NameMap[x.Devices[device].GUID], x.Devices[device].Description)
}

func (x *index) shortName(device int) string {
	return strings.Join(strings.Fields(nodename.Short(x.name(device))), " ")
}

// label has the GUID if the name does not tell the device from others.
func (x *index) label(device int) string {
	switch name, guid := x.shortName(device), x.Devices[device].GUID; {
	case name == "":
		return guid.String()
	case x.sharing[name] > 1 || nodename.Host(name) == "":
		return fmt.Sprintf("%s (%v)", name, guid)
	default:
		return name
	}
}

// portName leaves out the number of an adapter's only port.
func (x *index) portName(p Port) string {
	if !x.isSwitch(p.Device) && x.Devices[p.Device].NumPorts == 1 && p.Num == 1 {
		return x.label(p.Device)
	}
	return withPort(x.label(p.Device), p.Num)
}

func withPort(name string, port ib.PortNum) string {
	if port == 0 {
		return name
	}
	return fmt.Sprintf("%s:%d", name, port)
}
