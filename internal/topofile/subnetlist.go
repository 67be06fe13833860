package topofile

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"weft/internal/ib"
)

// subnetListEnd is one end in opensm-subnet.lst. OpenSM escapes nothing in a description.
const subnetListEnd = `\{ (SW|CA|Rt)(?:-SM)? Ports:(\w{1,2}) SystemGUID:(\w{1,16}) NodeGUID:(\w{1,16}) PortGUID:(\w{1,16}) ` +
	`VenID:(\w{1,8}) DevID:(\w{1,8}) Rev:\w+ \{(.*?)\} LID:(\w{1,4}) PN:(\w{1,2}) \} `

var subnetListLine = regexp.MustCompile(`^` + subnetListEnd + subnetListEnd + `PHY=(\S*) LOG=\S* SPD=(\S+)$`)

// identity is what opensm-subnet.lst knows of a node, and the other lists of ports do not.
type identity struct {
	guid, systemImage ib.GUID
	vendorID          uint32
	deviceID          uint16
	ports             ib.PortNum
}

func (p *parser) parseSubnetList(s scanner) (err error) {
	const fields = 10
	parts := subnetListLine.FindStringSubmatch(string(s))
	if parts == nil {
		return errors.New("this is not a whole line of opensm-subnet.lst: is it cut short, or wrapped?")
	}
	if len(p.rows) == MaxPorts {
		return fmt.Errorf("more than the limit of %d ports", MaxPorts)
	}
	r := row{line: p.line, can: defaultAbilities}
	if r.description, err = r.near.setFromList(parts[1:]); err != nil {
		return err
	}
	if r.farDescription, err = r.far.setFromList(parts[1+fields:]); err != nil {
		return err
	}
	width, speed := parts[1+2*fields], parts[2+2*fields]
	r.can.setRate(strings.TrimSuffix(width, "x"), speed, speed == "FDR10")
	p.rows = append(p.rows, r)
	return nil
}

// setFromList takes the groups of subnetListEnd.
func (c *connector) setFromList(fields []string) (description string, err error) {
	hex := func(i int) uint64 {
		value, bad := strconv.ParseUint(fields[i], 16, 64)
		if bad != nil {
			err = fmt.Errorf("%s is not a hexadecimal number", excerpt(fields[i]))
		}
		return value
	}
	node := identity{ports: ib.PortNum(hex(1)), systemImage: ib.GUID(hex(2)), guid: ib.GUID(hex(3)), vendorID: uint32(hex(5)) & 0xffffff, deviceID: uint16(hex(6))}
	*c = connector{kind: rowKeywords[strings.ToUpper(fields[0])], guid: ib.GUID(hex(4)), lid: ib.LID(hex(8)), port: ib.PortNum(hex(9)), node: node}
	if err == nil && (c.port == 0 || c.port > node.ports || node.ports > ib.MaxPortNum) {
		err = fmt.Errorf("port %d of a node with %d: expected 1 to at most %d", c.port, node.ports, ib.MaxPortNum)
	}
	return fields[7], err
}

// recogniseLinkList claims the lines of iblinkinfo and opensm-subnet.lst, even those that are cut short.
func (p *parser) recogniseLinkList(line string) func(scanner) error {
	switch {
	case strings.HasPrefix(line, "{ ") && strings.Contains(line, " Ports:"):
		return p.parseSubnetList
	case strings.HasSuffix(line, ":") && linkInfoHeading.MatchString(line):
		return p.parseLinkInfoHeading
	case line[0] >= '0' && line[0] <= '9' && strings.Contains(line, "==("):
		return p.parseLinkInfo
	default:
		return nil
	}
}
