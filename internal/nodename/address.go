// Package nodename has the rules by which people's names for nodes are read, in commands and in cabling plans. It does no I/O.
package nodename

import (
	"encoding/binary"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"weft/internal/hostlist"
	"weft/internal/ib"
)

var (
	// A vendor's OUI leaves at most three leading zeros to drop. Twelve digits are a MAC address or a container's host name.
	plainGUID = regexp.MustCompile(`^(?:0[xX]([[:xdigit:]]+)|([[:xdigit:]]{13,16})|[SHR]-([[:xdigit:]]{16}))$`)
	// groupedGUID is as sysfs and ip print one, or the 20 bytes of an IPoIB address, which end with it.
	groupedGUID = regexp.MustCompile(`^(?:[[:xdigit:]]{4}(?:[:-][[:xdigit:]]{4}){3}|[[:xdigit:]]{2}(?:[:-][[:xdigit:]]{2}){7}(?:(?::[[:xdigit:]]{2}){12})?)$`)
	ungroup     = strings.NewReplacer(":", "", "-", "")
)

// AsGUID reads a name that is written as a GUID or a GID, in any of the spellings that tools print.
func AsGUID(name string) (ib.GUID, bool) {
	var digits string
	switch {
	case len(name) < 3:
		return 0, false
	case plainGUID.MatchString(name):
		digits = plainGUID.ReplaceAllString(name, "$1$2$3")
	case groupedGUID.MatchString(name):
		digits = ungroup.Replace(name)
		digits = digits[len(digits)-16:]
	default:
		return asGID(name)
	}
	guid, err := ib.ParseGUID(digits)
	return guid, err == nil
}

func asGID(name string) (ib.GUID, bool) {
	if strings.IndexByte(name, ':') != 4 || strings.ContainsAny(name, ".%") {
		return 0, false
	}
	address, err := netip.ParseAddr(name)
	if err != nil || address.IsMulticast() {
		return 0, false
	}
	return ib.GUID(binary.BigEndian.Uint64(address.AsSlice()[8:])), true
}

// IsAddress reports whether a name is written as a GUID, a GID or lid:N, and so is nobody's description.
func IsAddress(name string) bool {
	_, isGUID := AsGUID(name)
	return isGUID || strings.HasPrefix(name, "lid:")
}

// CutPort splits NODE:PORT. Any other name is returned whole.
func CutPort(name string) (node string, port ib.PortNum, found bool) {
	at := strings.LastIndexByte(name, ':')
	number, err := strconv.ParseUint(name[at+1:], 10, 8)
	if _, isGUID := AsGUID(name); at < 0 || err != nil || name[:at] == "lid" || isGUID {
		return name, 0, false
	}
	return name[:at], ib.PortNum(number), true
}

// Expand reads a Slurm host list, such as gpu[01-04],login1. It returns nil for any other name.
func Expand(name string) ([]string, error) {
	if !strings.ContainsAny(name, "[,") || strings.ContainsAny(name, " ;") {
		return nil, nil
	}
	return hostlist.Expand(name)
}
