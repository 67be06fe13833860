package files

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"weft/internal/acm/wire"
	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/textfile"
)

// Assignment is a line of ibacm_addr.cfg: one of this host's own addresses.
type Assignment struct {
	Address wire.Address
	Device  string
	Port    ib.PortNum
	// PKey is zero for the partition of the port's first key.
	PKey ib.PKey
}

// AddressList is the addresses that files give.
type AddressList struct {
	// Own is nil if there is no address file.
	Own []Assignment
	// Hosts is ibacm_hosts.data.
	Hosts map[wire.Address]ib.GID
}

// ReadAddressList skips the lines that it cannot use, with a warning.
func ReadAddressList(addresses Source, options *Options) (listed AddressList, warnings fault.List, err error) {
	text, found, err := addresses.read()
	if err != nil {
		return listed, nil, fmt.Errorf("cannot read the address file: %w", err)
	}
	if found {
		listed.Own, warnings = ParseAddresses(addresses.Path, text, options.IPsInAddressFile)
	}
	if options.Hosts.Path == "" {
		return listed, warnings, nil
	}
	if text, _, err = options.Hosts.read(); err != nil {
		return listed, nil, fmt.Errorf("cannot read the hosts file: %w", err)
	}
	hosts, more := ParseHosts(options.Hosts.Path, text)
	listed.Hosts = hosts
	return listed, append(warnings, more...), nil
}

// ParseAddresses never returns nil assignments.
func ParseAddresses(name, text string, withIPs bool) ([]Assignment, fault.List) {
	own, bad := []Assignment{}, skipped{name: name}
	for line, words := range textfile.Words(text) {
		a, err := parseAssignment(words)
		if err == nil && a.Address.IP.IsValid() && !withIPs {
			err = errors.New("an IP address counts here only with support_ips_in_addr_cfg 1")
		}
		if err != nil {
			bad.add(line, err)
			continue
		}
		own = append(own, a)
	}
	return own, bad.all()
}

func parseAssignment(words []string) (a Assignment, err error) {
	if len(words) < 4 {
		return a, errors.New("expected a name, a device, a port and a P_Key")
	}
	if a.Address, err = parseAddress(words[0]); err != nil {
		return a, err
	}
	port, err := strconv.ParseUint(words[2], 10, 8)
	if err != nil {
		return a, expected("a port number", words[2])
	}
	a.Device, a.Port = words[1], ib.PortNum(port)
	if key := strings.ToLower(words[3]); key != "default" {
		value, err := strconv.ParseUint(strings.TrimPrefix(key, "0x"), 16, 16)
		if a.PKey = ib.PKey(value); err != nil || !a.PKey.IsValid() {
			return a, expected(`a P_Key in hexadecimal, or "default"`, words[3])
		}
	}
	return a, nil
}

func parseAddress(word string) (wire.Address, error) {
	if len(word) > wire.MaxName {
		return wire.Address{}, fmt.Errorf("a name has at most %d bytes", wire.MaxName)
	}
	return wire.ParseAddress(word), nil
}

// ParseHosts takes the last line for an address, as ibacm does.
func ParseHosts(name, text string) (map[wire.Address]ib.GID, fault.List) {
	hosts, bad := map[wire.Address]ib.GID{}, skipped{name: name}
	for line, words := range textfile.Words(text) {
		if len(words) < 2 {
			bad.add(line, errors.New("expected an address and a GID"))
			continue
		}
		address, err := parseAddress(words[0])
		gid, gidErr := netip.ParseAddr(words[1])
		switch {
		case err != nil:
			bad.add(line, err)
		case gidErr != nil || !gid.Is6() || gid.IsUnspecified():
			bad.add(line, expected("a GID such as fe80::2:c903:0:1", words[1]))
		default:
			hosts[address] = gid.As16()
		}
	}
	return hosts, bad.all()
}
