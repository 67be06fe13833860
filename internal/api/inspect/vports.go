package inspect

import (
	"fmt"
	"strconv"
	"strings"

	"weft/internal/api"
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/nodename"
	"weft/internal/subnet"
)

// VPortName is nil unless e is a vport that is not Down.
func VPortName(f *fabric.Fabric, e fabric.Endpoint) *api.VPortName {
	if v := f.VPort(e); v != nil {
		return &api.VPortName{Index: int(v.Index), GUID: v.Info.GUID.String()}
	}
	return nil
}

// endpointName is an endpoint in a sentence.
func (s *Subnet) endpointName(e fabric.Endpoint) string {
	return VPortName(s.Fabric, e).Of() + s.portName(e.Port)
}

// virtualization is as api.Virtual has it, or empty for any but an adapter's port on this fabric.
func virtualization(f *fabric.Fabric, id fabric.PortID) string {
	switch virt := f.Port(id).Virtualization; {
	case !f.Port(id).IsEnd || f.NodeOf(id).Info.Type != ib.Adapter:
		return ""
	case f.HasUnreadVPorts(id) || virt.IsOn() && virt.Doubt != "":
		return api.UnknownState
	case virt.IsOn():
		return api.VirtualizationOn
	case virt.IsSupported():
		return api.VirtualizationOff
	default:
		return api.VirtualizationUnsupported
	}
}

func (s *Subnet) virtual(id fabric.PortID) api.Virtual {
	p, virtual := s.Port(id), api.Virtual{Virtualization: virtualization(s.Fabric, id)}
	for _, v := range p.Virtualization.Guests() {
		e, keys := fabric.Endpoint{Port: id, Index: v.Index}, s.VPortKeys(id, &v)
		vport := api.VPort{
			VPortName: *VPortName(s.Fabric, e), Description: v.Description.String(), State: StateName(s.StateOf(e)),
			LID: int(p.WorkingLID(&v)), SharesLID: !v.Info.NeedsLID, PKeys: []string{}, Partitions: s.partitionsOf(keys), Unserved: s.Unserved(e),
		}
		for _, key := range keys {
			vport.PKeys = append(vport.PKeys, key.String())
		}
		virtual.VPorts = append(virtual.VPorts, vport)
	}
	return virtual
}

// Refusal is why a master will not serve an endpoint, or empty.
func Refusal(v *subnet.View, e fabric.Endpoint) string {
	if guest := v.Guests[e.Port].Find(e.Index); guest != nil {
		return ib.Printable(guest.Refusal)
	}
	return ""
}

func (s *Subnet) isInService(e fabric.Endpoint) bool {
	return s.IsServed(e) && s.StateOf(e) == ib.StateActive
}

// Unserved is why a vport that is not Down carries no traffic, or empty.
func (s *Subnet) Unserved(e fabric.Endpoint) string {
	switch refusal := Refusal(&s.View.View, e); {
	case refusal != "":
		return refusal
	case s.isInService(e):
		return ""
	case s.VPort(e).Info.GUID == 0:
		return "its GUID is zero; the host has to give the function one"
	case !s.Ready(e.Port) || s.LinkState(e.Port) != ib.StateActive:
		return "its physical port is not in service"
	case s.Observed == nil:
		return "it has not taken its LID, P_Keys or state; see the alarms"
	case !s.VPort(e).IsActive():
		return "the master has not made it Active"
	default:
		return "its LID is invalid, or another's"
	}
}

// CountVPorts is nil if no port has them, or may have.
func (s *Subnet) CountVPorts() *api.VPortCounts {
	var n api.VPortCounts
	for id, p := range s.AllPorts() {
		switch virtualization(s.Fabric, id) {
		case api.VirtualizationOn:
			n.PortsOn++
		case api.VirtualizationOff:
			n.PortsOff++
		case api.UnknownState:
			n.PortsUnknown++
		}
		guests := p.Virtualization.Guests()
		for i := range guests {
			switch e := (fabric.Endpoint{Port: id, Index: guests[i].Index}); {
			case s.isInService(e):
				n.Active++
			case Refusal(&s.View.View, e) != "":
				n.Refused++
			default:
				n.Waiting++
			}
		}
	}
	if n == (api.VPortCounts{}) {
		return nil
	}
	return &n
}

// WhyFunctionsStayDown says, of a master's view, where no function can come up. It is empty if one can on every port that has them.
func WhyFunctionsStayDown(v *subnet.View, names Names) string {
	first, off := fabric.NoPort, 0
	for id := range v.AllPorts() {
		// A master that serves vports has asked each port that is in service.
		if v.Ready(id) && v.HasUnreadVPorts(id) {
			return "virt_enabled is 0, so no virtual function is served"
		}
		if virtualization(v.Fabric, id) == api.VirtualizationOff {
			if off++; first == fabric.NoPort {
				first = id
			}
		}
	}
	if off == 0 {
		return ""
	}
	where := EndName(names.End(v.NodeOf(first), v.Port(first).Num))
	if off > 1 {
		where += fmt.Sprintf(" and %d more", off-1)
	}
	return ib.Printable("virtualization is off on " + where + ", so a virtual function there stays Down; virt_enabled 2 turns it on")
}

// findVPort takes a GUID, a GID or a vport's own LID, and never a description. Of several with one GUID, it has the one that is served.
func (s *Subnet) findVPort(name string) fabric.Endpoint {
	guid, isGUID := nodename.AsGUID(name)
	if !isGUID {
		if lid, err := strconv.ParseUint(strings.TrimPrefix(name, "lid:"), 10, 16); err == nil {
			return s.EndpointByLID(ib.LID(lid))
		}
		return fabric.NoEndpoint
	}
	if e := s.EndpointByGUID(guid); e.IsVirtual() || guid == 0 {
		return e
	}
	if s.unserved == nil {
		s.unserved = map[ib.GUID]fabric.Endpoint{}
		for id, p := range s.AllPorts() {
			for _, v := range p.Virtualization.Guests() {
				if e := (fabric.Endpoint{Port: id, Index: v.Index}); !s.IsServed(e) {
					s.unserved[v.Info.GUID] = e
				}
			}
		}
	}
	return s.unserved[guid]
}
