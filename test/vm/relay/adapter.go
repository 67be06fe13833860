package main

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
	"weft/internal/transport"
)

// adapter is one of the module's devices, and the simulated node or virtual function that it stands for. relay.mu guards it.
type adapter struct {
	network *sim.Network
	node    string
	// vport is the function's index on port 1, or 0 for the node itself.
	vport       ib.VPortIndex
	identity    adapterMessage
	device      *os.File
	attachments map[ib.PortNum]*sim.Attachment
	// ports is what the kernel was last told.
	ports map[ib.PortNum]portMessage
}

// newAdapter takes a name that no node has for HOST/INDEX.
func newAdapter(network *sim.Network, host string) (*adapter, error) {
	state, err := network.InspectNode(host)
	if slash := strings.LastIndexByte(host, '/'); err != nil && slash > 0 {
		return newFunction(network, host[:slash], host[slash+1:])
	}
	if err != nil {
		return nil, err
	}
	info := state.NodeInfo
	if info.Type != ib.Adapter || info.NumPorts > maxPorts {
		return nil, fmt.Errorf("%s is a %v with %d ports, and a host is an adapter with up to %d", host, info.Type, info.NumPorts, maxPorts)
	}
	return &adapter{
		network: network, node: state.ID, attachments: map[ib.PortNum]*sim.Attachment{}, ports: map[ib.PortNum]portMessage{},
		identity: adapterMessage{
			Kind: kindAdapter, Ports: info.NumPorts, DeviceID: info.DeviceID, VendorID: info.VendorID,
			NodeGUID: info.NodeGUID, SystemGUID: info.SystemImageGUID, Description: mad.Describe(state.Description),
		},
	}, nil
}

func newFunction(network *sim.Network, host, index string) (*adapter, error) {
	a, err := newAdapter(network, host)
	if err != nil {
		return nil, err
	}
	state, err := network.InspectNode(a.node)
	if err != nil {
		return nil, err
	}
	number, _ := strconv.ParseUint(index, 10, 16)
	function := state.Ports[1].Virtual.VPort(ib.VPortIndex(number))
	if number == 0 || !function.Up {
		return nil, fmt.Errorf("%s has no function up at index %q: the console's VPort brings one up", host, index)
	}
	a.vport, a.identity.Ports, a.identity.NeedsGRH = function.Index, 1, function.Shared
	a.identity.NodeGUID, a.identity.Description = function.NodeGUID, mad.Describe(function.Description)
	return a, nil
}

func (a *adapter) register() (err error) {
	for num := ib.PortNum(1); num <= a.identity.Ports; num++ {
		if a.attachments[num], err = a.network.AttachVPort(a.node, num, a.vport, transport.Client); err != nil {
			return err
		}
		a.attachments[num].ReportUndelivered(true)
	}
	if a.device, err = os.OpenFile("/dev/vhca", os.O_RDWR, 0); err != nil {
		return err
	}
	a.write(encode(a.identity))
	a.pushPorts()
	_, err = a.device.Write(encode(kindRegister))
	return err
}

func (a *adapter) close() error {
	err := a.device.Close()
	for _, attachment := range a.attachments {
		err = errors.Join(err, attachment.Close())
	}
	return err
}

func (a *adapter) write(message []byte) {
	if _, err := a.device.Write(message); err != nil && !errors.Is(err, os.ErrClosed) {
		fmt.Fprintf(os.Stderr, "relay: the adapter of %s refused a message: %v\n", a.node, err)
	}
}

// takesKey reports whether an SMP has the port's M_Key, or the port has none. A function has no agent to take any.
func (a *adapter) takesKey(num ib.PortNum, request []byte) bool {
	var smp mad.SMP
	state, err := a.network.InspectNode(a.node)
	if err != nil || a.vport != 0 || mad.Decode(&smp, request) != nil {
		return false
	}
	key := state.Ports[num].Info.MKey
	return key == 0 || key == smp.MKey
}

func (a *adapter) pushPorts() {
	state, err := a.network.InspectNode(a.node)
	if err != nil {
		return
	}
	for num, attachment := range a.attachments {
		p := &state.Ports[num]
		if p.Virtual != nil {
			// A driver knows only its own vport.
			vport := p.Virtual.VPort(a.vport)
			if p.Info, p.PKeys, p.Reregisters = attachment.PortInfo(num), vport.PKeys, vport.Reregisters; a.vport != 0 {
				p.GUIDs = []ib.GUID{vport.GUID}
			}
		}
		info := &p.Info
		message := portMessage{
			Kind: kindPort, Port: num, State: info.State, PhysState: info.PhysState,
			LID: info.LID, LMC: info.LMC, SMLID: info.MasterSMLID, SMSL: info.MasterSMSL, SubnetTimeout: info.SubnetTimeout,
			MaxMTU: info.MTUCap, ActiveMTU: info.NeighborMTU, MaxVLs: info.VLCap,
			// The kernel has no width for a port without a link.
			Width: cmp.Or(info.WidthActive, ib.Width1x), Speed: kernelSpeed(p.Speed),
			Capabilities: info.CapMask, Reregisters: uint32(p.Reregisters), Prefix: info.Prefix,
		}
		copy(message.PKeys[:], p.PKeys)
		copy(message.GUIDs[:], p.GUIDs)
		if message != a.ports[num] {
			a.ports[num] = message
			a.write(encode(message))
		}
	}
}

// setCapabilities passes on IsSM, the only capability that the simulator lets a host change.
func (a *adapter) setCapabilities(encoded []byte) {
	var message capabilitiesMessage
	if _, err := binary.Decode(encoded, order, &message); err == nil && (message.Set | message.Clear).Has(mad.CapIsSM) {
		a.attachments[message.Port].SetIsSM(message.Set.Has(mad.CapIsSM))
	}
}
