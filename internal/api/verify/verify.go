// Package verify compares the API's wiring with a cabling plan, alike for a command and for a daemon. It does no I/O.
package verify

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"weft/internal/api"
	"weft/internal/cabling"
	"weft/internal/ib"
)

// Compare fails if the two have no device in common.
func Compare(plan *cabling.Plan, wiring *api.Wiring, scope cabling.Scope) (api.Cabling, error) {
	fabric, err := fabricOf(wiring)
	if err != nil {
		return api.Cabling{}, err
	}
	report, err := cabling.Compare(plan, fabric, scope)
	answer := api.Cabling{
		Plan: ib.Printable(plan.Source), Planned: report.Planned, Right: report.Right, Unchecked: report.Unchecked,
		Findings: []api.Miscabling{}, Notes: append([]string{}, report.Notes...),
	}
	for _, finding := range report.Findings {
		cables := make([]api.WrongCable, len(finding.Cables))
		for i, c := range finding.Cables {
			cables[i] = api.WrongCable{At: *endOf(&c.At), Want: endOf(c.Want), Got: endOf(c.Got), Text: c.Text, Line: c.Line, Label: c.Label}
		}
		answer.Findings = append(answer.Findings, api.Miscabling{Kind: string(finding.Kind), Text: finding.Text, Cables: cables})
	}
	return answer, err
}

func endOf(e *cabling.End) *api.End {
	if e == nil {
		return nil
	}
	end := &api.End{Name: e.Name, Port: int(e.Port)}
	if e.GUID != 0 {
		end.Node = e.GUID.String()
	}
	return end
}

var kinds = map[string]ib.NodeType{"switch": ib.Switch, "router": ib.Router}

func fabricOf(w *api.Wiring) (f *cabling.Fabric, err error) {
	guidOf := func(text string) ib.GUID {
		guid, bad := ib.ParseGUID(text)
		err = cmp.Or(err, bad)
		return guid
	}
	f, devices := &cabling.Fabric{NameMap: map[ib.GUID]string{}}, make(map[string]int, len(w.Nodes))
	for guid, name := range w.NameMap {
		f.NameMap[guidOf(guid)] = name
	}
	for i, n := range w.Nodes {
		device := cabling.Device{
			GUID: guidOf(n.GUID), Description: n.Description, Kind: cmp.Or(kinds[n.Type], ib.Adapter), NumPorts: ib.PortNum(n.PortCount), PortGUIDs: map[ib.PortNum]ib.GUID{},
		}
		for port, guid := range n.PortGUIDs {
			number, _ := strconv.Atoi(port)
			device.PortGUIDs[ib.PortNum(number)] = guidOf(guid)
		}
		devices[n.GUID], f.Devices = i, append(f.Devices, device)
	}
	portOf := func(e api.End) cabling.Port {
		device, known := devices[e.Node]
		if !known {
			err = fmt.Errorf("the wiring has a port of %.40q, but not that node", e.Node)
		}
		return cabling.Port{Device: device, Num: ib.PortNum(e.Port)}
	}
	for i := range w.Links {
		from := &w.Links[i]
		link := cabling.Link{Ends: [2]cabling.Port{portOf(from.A), portOf(from.B)}, Best: from.Expected}
		// What cannot be read stays zero, which is unknown.
		width, speed, _ := strings.Cut(from.Speed, "x ")
		lanes, _ := strconv.Atoi(width)
		link.Width, _ = ib.WidthOf(lanes)
		link.Speed, _ = ib.ParseSpeed(speed)
		f.Links = append(f.Links, link)
	}
	for _, end := range w.Disabled {
		f.Disabled = append(f.Disabled, portOf(end))
	}
	for _, end := range w.Unanswered {
		f.Unanswered = append(f.Unanswered, portOf(end))
	}
	return f, err
}
