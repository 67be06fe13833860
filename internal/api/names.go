package api

import (
	"strconv"
	"strings"

	"weft/internal/ib"
)

// AsGUID reads a name that is written as a GUID: hexadecimal after "0x", or 16 digits.
func AsGUID(name string) (ib.GUID, bool) {
	guid, err := ib.ParseGUID(name)
	return guid, err == nil && (len(name) == 16 || strings.HasPrefix(strings.ToLower(name), "0x"))
}

// IsAddress reports whether a name is written as a GUID or as lid:N, and so is nobody's description.
func IsAddress(name string) bool {
	_, isGUID := AsGUID(name)
	return isGUID || strings.HasPrefix(name, "lid:")
}

// Fits reports whether name is a node's name or description, or its first word, in any case.
func Fits(text, name string) bool {
	word, _, _ := strings.Cut(text, " ")
	return name != "" && (strings.EqualFold(text, name) || strings.EqualFold(word, name)) && !IsAddress(name)
}

// CutPort splits NODE:PORT. Any other name is returned whole.
func CutPort(name string) (node string, port ib.PortNum, found bool) {
	at := strings.LastIndexByte(name, ':')
	number, err := strconv.ParseUint(name[at+1:], 10, 8)
	if at < 0 || err != nil || name[:at] == "lid" {
		return name, 0, false
	}
	return name[:at], ib.PortNum(number), true
}
