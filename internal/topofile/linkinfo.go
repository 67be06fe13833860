package topofile

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"weft/internal/ib"
)

const linkInfoPort = `(\d+)\s+(\d+)\[[^\]]*\]`

var (
	linkInfoHeading = regexp.MustCompile(`^(?:Switch:?\s+(0x[[:xdigit:]]+)|(CA|Router):)\s(.*):$`)
	// Each side is a GUID, a description, a LID and a port, less what the heading or the mode leaves out.
	linkInfoNear  = regexp.MustCompile(`^(?:(0x[[:xdigit:]]+)\s+(?:"(.*)"\s+)?)?` + linkInfoPort + `\s*$`)
	linkInfoFar   = regexp.MustCompile(`^\s*(?:(0x[[:xdigit:]]+)\s+)?` + linkInfoPort + `\s*"(.*)"\s*\([^"]*\)$`)
	linkInfoNoFar = regexp.MustCompile(`^\s*\[\s*\]\s*"`)
	linkInfoLine  = regexp.MustCompile(`^(.*?\])\s*==\(([^"]*?)\)==>(.*)$`)
	linkInfoRate  = regexp.MustCompile(`^\s*(\d+)X\s+(?:([\d.]+) Gbps)?`)
)

// linkInfo is what iblinkinfo has printed. Its rows lack kinds or far GUIDs until all are read.
type linkInfo struct {
	// heading has the kind and description of the lines that follow, and a switch's GUID.
	heading row
	rows    []row
	// listsAdapters is false for the output of --switches-only.
	listsAdapters bool
}

func (p *parser) parseLinkInfoHeading(s scanner) (err error) {
	parts := linkInfoHeading.FindStringSubmatch(string(s))
	h := row{description: parts[3]}
	switch parts[2] {
	case "CA":
		h.near.kind, p.linkInfo.listsAdapters = ib.Adapter, true
	case "Router":
		h.near.kind = ib.Router
	default:
		h.near.kind = ib.Switch
		h.near.guid, err = parseGUID(parts[1])
	}
	p.linkInfo.heading = h
	return err
}

// parseLinkInfo reads a port under a heading, or a line of iblinkinfo -l:
//
//	9 7[  ] ==( 4X 53.125 Gbps Active/  LinkUp)==> 3 1[  ] "host 1" ( )
//	0x2c9030000a000 "leaf 1" 9 7[  ] ==( 4X 53.125 Gbps Active/  LinkUp)==> 0x2c9030000b001 3 1[  ] "host 1" ( )
func (p *parser) parseLinkInfo(s scanner) error {
	errForm := errors.New("this is not a whole line of iblinkinfo: is it cut short, or wrapped?")
	parts := linkInfoLine.FindStringSubmatch(string(s))
	if parts == nil {
		return errForm
	}
	near, far := linkInfoNear.FindStringSubmatch(parts[1]), linkInfoFar.FindStringSubmatch(parts[3])
	if near == nil || far == nil && !linkInfoNoFar.MatchString(parts[3]) {
		return errForm
	}
	r := p.linkInfo.heading
	if strings.Contains(parts[1], `"`) {
		r = row{description: strings.TrimLeft(near[2], " ")}
	} else if r.near.kind == 0 || (r.near.kind == ib.Switch) != (near[1] == "") {
		return errors.New("a port of iblinkinfo without its Switch: or CA: line above it; to filter its lines, use iblinkinfo -l")
	}
	r.line, r.can = p.line, defaultAbilities
	err := r.near.set(near[1], near[3], near[4])
	if far != nil {
		r.farDescription = far[4]
		err = cmp.Or(err, r.far.set(far[1], far[2], far[3]))
		if rate := linkInfoRate.FindStringSubmatch(parts[2]); rate != nil {
			r.can.setRate(rate[1], rate[2], strings.Contains(parts[2], "FDR10"))
		}
	}
	if len(p.linkInfo.rows) == MaxPorts {
		return fmt.Errorf("more than the limit of %d ports", MaxPorts)
	}
	p.linkInfo.rows = append(p.linkInfo.rows, r)
	return err
}

// set leaves the GUID as it is if none is given.
func (c *connector) set(guid, lid, port string) (err error) {
	number, err := strconv.ParseUint(lid, 10, 16)
	if err != nil {
		return fmt.Errorf("the LID is %s: expected a number up to 65535", excerpt(lid))
	}
	c.lid = ib.LID(number)
	if c.port, err = parsePortNum("the port", port); err == nil && guid != "" {
		c.guid, err = parseGUID(guid)
	}
	return err
}

// setRate takes a number of lanes and the Gb/s of each. It keeps the part of a for which the tool had no words.
func (a *abilities) setRate(lanes, gbps string, isFDR10 bool) {
	count, _ := strconv.Atoi(lanes)
	if width, ok := ib.WidthOf(count); ok {
		a.widths = width | ib.Width1x
	}
	rate, _ := strconv.ParseFloat(gbps, 64)
	for speed := ib.SDR; speed <= ib.XDR; speed++ {
		if speed == ib.FDR10 && isFDR10 || speed != ib.FDR10 && float64(speed.LaneMbps()) <= rate*1000 {
			a.speeds = speedsUpTo(speed)
		}
	}
}
