package cabling

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"weft/internal/ib"
	"weft/internal/nodename"
)

const (
	portNumber = `(\d+)(?:[.,]0+)?`
	// adapterName is as rdma-core, older OFED and the network stack name one.
	adapterName = `(?:mlx\d_\d+|hca-\d+|hfi1_\d+|qib\d+|mthca\d+|ib\d+|ib[ops]\d\w*)`
)

var (
	portCell    = regexp.MustCompile(`^(?i:port|p|#)?[ #_.-]*\[?` + portNumber + `\]?$`)
	adapterCell = regexp.MustCompile(`^(?i)(` + adapterName + `)(?:(?:[:/]p?| port | p)(\d+))?$`)
	endCell     = regexp.MustCompile(`^(?i)(.*?\S)(?: ?[:/] ?(?:port ?|p)?` + portNumber + `| ?\[(\d+)\]|,? (?:port ?|p)(\d+))$`)
	hostAdapter = regexp.MustCompile(`^(?i)([^ :/;]+)[:/](` + adapterName + `)$`)
	// cage is a port as a switch's own console names it, such as 1/5 or IB1/5/2.
	cage       = regexp.MustCompile(`\d/\d+$`)
	scientific = regexp.MustCompile(`^\d(?:[.,]\d+)?[eE]\+\d+$`)
	unused     = regexp.MustCompile(`^(?i:-*|–|—|n/?a|n/?c|none|null|empty|spare|unused|free|open|reserved|tbd|not connected)$`)
)

// end is what a row says of one end of a cable.
type end struct {
	name string
	guid ib.GUID
	port ib.PortNum
}

func (e end) isEmpty() bool { return e.name == "" && e.guid == 0 }

// cutPort splits L2:2 and its other spellings. port is "" for a cell that only names a device.
func cutPort(cell string) (name, port string) {
	parts := endCell.FindStringSubmatch(cell)
	if parts == nil || nodename.IsAddress(cell) {
		return cell, ""
	}
	return parts[1], parts[2] + parts[3] + parts[4]
}

func parseEnd(r *row, at side) (e end, err error) {
	value := func(column int) string {
		if cell := r.cell(column); !unused.MatchString(cell) {
			return cell
		}
		return ""
	}
	name, guid, adapter, port := value(at.device), value(at.guid), value(at.adapter), value(at.port)
	if parts := adapterCell.FindStringSubmatch(port); parts != nil {
		adapter, port = parts[1], parts[2]
	} else if name == "" && guid == "" && at.device < 0 && !portCell.MatchString(port) {
		// A column "From port" may hold the whole end.
		name, port = port, ""
	}
	if port == "" {
		if name, port = cutPort(name); port != "" && isCage(name) {
			return e, errCage(cmp.Or(r.cell(at.device), r.cell(at.port)))
		}
	} else if device, again := cutPort(name); again == port {
		name = device
	}
	if e.port, err = parsePort(port); err != nil {
		return e, err
	}
	if parts := hostAdapter.FindStringSubmatch(name); parts != nil {
		name, adapter = parts[1], parts[2]
	}
	if e.name = name; adapter != "" && name != "" && !strings.HasSuffix(name, " "+adapter) && !nodename.IsAddress(name) {
		e.name += " " + adapter
	}
	return e, e.setGUID(guid)
}

// isCage reports whether what is left before a port ends in another number, as in L2/1/5.
func isCage(name string) bool {
	_, port := cutPort(name)
	return port != "" && !strings.HasSuffix(name, "]")
}

func errCage(cell string) error {
	return fmt.Errorf("%q names a connector, whose port number depends on the model: give the number that weft links shows", cell)
}

func parsePort(cell string) (ib.PortNum, error) {
	if cell == "" {
		return 0, nil
	}
	parts := portCell.FindStringSubmatch(cell)
	if parts == nil && cage.MatchString(cell) {
		return 0, errCage(cell)
	}
	if parts != nil {
		if number, err := strconv.ParseUint(parts[1], 10, 8); err == nil && number >= 1 && number <= uint64(ib.MaxPortNum) {
			return ib.PortNum(number), nil
		}
	}
	return 0, fmt.Errorf("the port is %q: expected a number from 1 to %d, or an adapter such as mlx5_0", cell, ib.MaxPortNum)
}

// setGUID takes the cell of a GUID column, or else the name if that is written as one.
func (e *end) setGUID(cell string) (err error) {
	for _, text := range [...]string{cell, e.name} {
		if scientific.MatchString(text) {
			return fmt.Errorf("%s is a GUID that the spreadsheet took for a number, and its digits are lost: type it again with 0x in front", text)
		}
	}
	if strings.HasPrefix(e.name, "lid:") {
		return fmt.Errorf("%q is a LID, which may change: give a name or a GUID", e.name)
	}
	if guid, isGUID := nodename.AsGUID(e.name); isGUID {
		e.name, e.guid = "", guid
	}
	if guid, isGUID := nodename.AsGUID(cell); isGUID {
		e.guid = guid
	} else if cell != "" {
		e.guid, err = ib.ParseGUID(cell)
	}
	return err
}
