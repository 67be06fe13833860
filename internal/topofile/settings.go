package topofile

import (
	"fmt"
	"math"
	"strings"

	"weft/internal/ib"
)

// settings is what the name=value lines have said about the nodes that follow.
type settings struct {
	// guidBase and nextGUID are indexed by node type.
	guidBase, nextGUID [ib.Router + 1]ib.GUID
	deviceID           uint16
	link               abilities
	// These hold for one node only.
	vendorID           uint32
	systemImage, port0 ib.GUID
}

// defaultSettings are ibsim's. It does number routers from zero.
func defaultSettings() settings {
	bases := [...]ib.GUID{ib.Adapter: 0x100000, ib.Switch: 0x200000, ib.Router: 0}
	return settings{guidBase: bases, nextGUID: bases, link: defaultAbilities}
}

// newNode numbers a node as ibsim does: a switch takes one GUID, and any other
// node one for itself and the following ones for its ports.
func (s *settings) newNode(kind ib.NodeType, ports ib.PortNum) Node {
	node := Node{
		Type: kind, GUID: s.nextGUID[kind], SystemImageGUID: s.systemImage,
		VendorID: s.vendorID, DeviceID: s.deviceID,
	}
	if node.SystemImageGUID == 0 {
		node.SystemImageGUID = node.GUID
	}
	node.Ports = numberedPorts(kind, node.GUID, ports)
	s.nextGUID[kind]++
	if kind != ib.Switch {
		s.nextGUID[kind] += ib.GUID(ports)
	} else if s.port0 != 0 {
		node.Ports = numberedPorts(kind, s.port0, ports)
	}
	s.vendorID, s.systemImage, s.port0 = 0, 0, 0
	return node
}

func numberedPorts(kind ib.NodeType, guid ib.GUID, count ib.PortNum) []Port {
	ports := make([]Port, int(count)+1)
	for i := range ports {
		ports[i].GUID = guid
		if kind != ib.Switch {
			ports[i].GUID += ib.GUID(i)
		}
	}
	return ports
}

// setter stores one setting's value, which is at most highest. GUID bases have a kind instead.
type setter struct {
	highest uint64
	store   func(*settings, uint64) error
	kind    ib.NodeType
}

var setters = map[string]setter{
	"switchguid": guidSetter(ib.Switch), "switchguids": guidSetter(ib.Switch),
	"caguid": guidSetter(ib.Adapter), "caguids": guidSetter(ib.Adapter), "hcaguids": guidSetter(ib.Adapter),
	"rtguid": guidSetter(ib.Router), "rtguids": guidSetter(ib.Router),
	"sysimgguid": {highest: math.MaxUint64, store: func(s *settings, v uint64) error { s.systemImage = ib.GUID(v); return nil }},
	"vendid":     {highest: 1<<24 - 1, store: func(s *settings, v uint64) error { s.vendorID = uint32(v); return nil }},
	"devid":      {highest: math.MaxUint16, store: func(s *settings, v uint64) error { s.deviceID = uint16(v); return nil }},
	"width":      linkSetter("w"), "speed": linkSetter("s"), "extspeed": linkSetter("e"),
}

func guidSetter(kind ib.NodeType) setter { return setter{highest: math.MaxUint64, kind: kind} }

func linkSetter(option string) setter {
	return setter{highest: math.MaxUint8, store: func(s *settings, v uint64) error { return s.link.set(option, v) }}
}

func (p *parser) parseSetting(s scanner) error {
	p.inRecord = false
	name := strings.ToLower(s.word())
	set, ok := setters[name]
	if !ok {
		return fmt.Errorf("unknown setting %s", excerpt(name))
	}
	relative := set.store == nil && s.accept("+")
	if !relative && !s.accept("=") {
		return fmt.Errorf("expected %s=VALUE", name)
	}
	value, err := s.number(name, set.highest)
	if err != nil {
		return err
	}
	if set.store != nil {
		err = set.store(&p.settings, value)
	} else {
		err = p.settings.setGUID(set.kind, ib.GUID(value), relative, &s)
	}
	if err != nil {
		return err
	}
	_, err = s.comment()
	return err
}

func (s *settings) setGUID(kind ib.NodeType, value ib.GUID, relative bool, rest *scanner) (err error) {
	if !relative {
		s.guidBase[kind], value = value, 0
	}
	s.nextGUID[kind] = s.guidBase[kind] + value
	if kind == ib.Switch {
		s.port0, err = rest.guid()
	}
	return err
}
