package qos

import (
	"fmt"
	"math"
	"strings"

	"weft/internal/ib"
)

// A protocol's service ID is a base plus its port number.
const (
	sdpBase  = 0x0001_0000
	tcpBase  = 0x0106_0000
	rdsPort  = 18634
	iserPort = 3260
)

func (p *parser) ulpSection(int) {
	for p.err == nil && !p.takeWord("end-qos-ulps") {
		p.ulp()
	}
}

// ulp reads "protocol[, condition list] : SL".
func (p *parser) ulp() {
	r, word := &Rule{Line: p.file.Line(p.next())}, p.peek()
	protocol := strings.ToLower(word)
	read := map[string]func(*Rule){
		"default": func(*Rule) {},
		"sdp":     func(r *Rule) { p.ports(r, sdpBase, Range{0, math.MaxUint16}) },
		"rds":     func(r *Rule) { p.ports(r, tcpBase, Range{rdsPort, rdsPort}) },
		"iser":    func(r *Rule) { p.ports(r, tcpBase, Range{iserPort, iserPort}) },
		"ipoib":   p.ipoib,
		"srp":     p.srp,
		"any":     p.anyProtocol,
	}[protocol]
	if read == nil {
		p.expected(`default, sdp, rds, iser, ipoib, srp, any or "end-qos-ulps"`)
		return
	}
	p.take(word)
	read(r)
	p.need(":")
	r.tidy()
	sl := p.sl()
	r.Use = protocol
	r.Level = &Level{Name: fmt.Sprintf("SL %d", sl), SL: sl, HasSL: true, Rule: fmt.Sprintf("the qos-ulps rule on line %d", r.Line)}
	if protocol == "default" {
		p.ulpDefault = r.Level
	} else {
		p.ulps = append(p.ulps, r)
	}
}

func (p *parser) needWord(word string) {
	if !p.takeWord(word) {
		p.expected(`"` + word + `"`)
	}
}

func (p *parser) ports(r *Rule, base uint64, usual Range) {
	if p.take(",") {
		p.needWord("port-num")
		p.spans(&r.ServiceIDs, "a port number from 0 to 65535", math.MaxUint16)
	} else {
		r.ServiceIDs = Ranges{usual}
	}
	for i, ports := range r.ServiceIDs {
		r.ServiceIDs[i] = Range{base + ports.First, base + ports.Last}
	}
}

func (p *parser) ipoib(r *Rule) {
	if p.take(",") {
		p.needWord("pkey")
		p.pkeys(&r.PKeys)
		return
	}
	key := uint64(ib.DefaultPKey.Partition())
	r.PKeys = Ranges{{key, key}}
}

func (p *parser) srp(r *Rule) {
	p.need(",")
	p.needWord("target-port-guid")
	r.Destinations = p.guidGroup()
}

func (p *parser) anyProtocol(r *Rule) {
	switch p.need(","); {
	case p.takeWord("service-id"):
		p.serviceIDs(r)
	case p.takeWord("pkey"):
		p.pkeys(&r.PKeys)
	case p.takeWord("target-port-guid"):
		r.Destinations = p.guidGroup()
	case p.takeWord("source-port-guid"):
		r.Sources = p.guidGroup()
	case p.takeWord("source-target-port-guid"):
		r.Sources = p.guidGroup()
		r.Destinations = r.Sources
	default:
		p.expected("service-id, pkey, target-port-guid, source-port-guid or source-target-port-guid")
	}
}

func (p *parser) guidGroup() []*PortGroup {
	var guids Ranges
	p.guids(&guids)
	return []*PortGroup{{GUIDs: tidy(guids)}}
}
