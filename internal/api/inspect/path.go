package inspect

import (
	"fmt"
	"time"

	"weft/internal/api"
	"weft/internal/fabric"
	"weft/internal/ib"
)

// Path follows the switches' tables, and says what the SA would tell the hosts. annotate is as for ListLinks.
func (s *Subnet) Path(from, to string, key ib.PKey, annotate func(link *api.Link, from fabric.PortID)) (api.Path, error) {
	path := api.Path{Hops: []api.Link{}}
	source, sourceFault, err := s.findEnd(from, &path.From, &path.FromVPort, &path.SLID)
	if err != nil {
		return path, err
	}
	target, targetFault, err := s.findEnd(to, &path.To, &path.ToVPort, &path.DLID)
	if err != nil {
		return path, err
	}
	for _, path.Reason = range []string{sourceFault, targetFault} {
		if path.Reason != "" {
			return path, nil
		}
	}
	e := s.Explain(source, target, key, s.portName)
	for _, out := range e.Hops {
		link := s.Link(out)
		link.Group = s.groupAt(out, ib.LID(path.DLID))
		annotate(&link, out)
		path.Hops = append(path.Hops, link)
	}
	if e.DroppedAt != fabric.NoPort {
		path.DroppedAt = new(s.End(e.DroppedAt))
	}
	if path.Reason, path.Reachable = e.Refusal, e.Refusal == ""; path.Reachable {
		path.Terms = &api.Terms{
			PKey: e.Record.PKey.String(), PKeyRule: e.KeyRule, SL: int(e.Record.SL), SLRule: e.SLRule,
			MTU: e.Record.MTU.Bytes(), MTURule: e.MTURule, Gbps: gbps(e.Record.Rate), RateRule: e.RateRule,
		}
	}
	return path, nil
}

// findEnd takes a node's first port that is in service. fault says why the port has no paths at all.
func (s *Subnet) findEnd(name string, end *api.End, vport **api.VPortName, lid *int) (e fabric.Endpoint, fault string, err error) {
	place, err := s.findOrFirstAdapter(name)
	if gone := s.linksOfGone(name); isNotFound(err) && len(gone) > 0 {
		*end = gone[0].A
		return fabric.NoEndpoint, fmt.Sprintf("%s has left the fabric: its link to %s has been down since %s",
			end.Name, EndName(gone[0].B), gone[0].DownSince.UTC().Format(time.RFC3339)), nil
	} else if err != nil {
		return fabric.NoEndpoint, "", err
	}
	if e = place.Endpoint(); e.IsVirtual() {
		*end, *vport, *lid = s.End(e.Port), VPortName(s.Fabric, e), int(s.Port(e.Port).WorkingLID(s.VPort(e)))
		if why := s.Unserved(e); why != "" {
			fault = s.endpointName(e) + " is not served: " + why
		}
		return e, fault, nil
	}
	id := place.Port
	if id == fabric.NoPort {
		id = s.firstEnd(place.Node)
	}
	id = s.EndOf(id)
	p := s.Port(id)
	*end, *lid = s.End(id), int(p.Info.LID)
	switch {
	case !p.IsEnd:
		fault = "has no link to this fabric"
	case s.ByGUID(p.GUID) != id:
		fault = "has not taken its address or settings; see the alarms"
	case p.Num != 0 && s.LinkState(id) != ib.StateActive:
		fault = fmt.Sprintf("is not Active: its link is %v", s.LinkState(id))
	default:
		return id.Endpoint(), "", nil
	}
	return id.Endpoint(), s.portName(id) + " " + fault, nil
}

func (s *Subnet) firstEnd(node fabric.NodeID) fabric.PortID {
	first := fabric.NoPort
	for id, p := range s.PortsOf(node) {
		if p.IsEnd && (first == fabric.NoPort || !s.InUse(first) && s.InUse(id)) {
			first = id
		}
	}
	return first
}
