package umad

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"weft/internal/ib"
	"weft/internal/mad"
)

const (
	abiVersion = "5"
	infiniBand = "InfiniBand"
	// longestAttribute is well above a device's name, the longest of those that are read.
	longestAttribute = 256
)

// localPort is what sysfs says of one port.
type localPort struct {
	device, port string
	guid         ib.GUID
	linkLayer    string
	hasLink      bool
	smDisabled   bool
	isSM         bool
	// number is the N of umadN and issmN.
	number string
	// general is the port that has QP1, where this one has only QP0.
	general *localPort
}

func (p localPort) String() string {
	if p.general != nil {
		return fmt.Sprintf("%s port %s with %s", ib.Printable(p.device), p.port, p.general)
	}
	return fmt.Sprintf("%s port %s (%s)", ib.Printable(p.device), p.port, p.guid)
}

// sysfs is the directory where sysfs is mounted.
type sysfs string

// candidates lists the ports worth trying, best first, or says why there is none.
func (s sysfs) candidates(guid ib.GUID) ([]localPort, error) {
	all, err := s.ports()
	if err != nil {
		return nil, err
	}
	ports := where(all, func(p localPort) bool { return p.linkLayer == infiniBand })
	if named := where(all, func(p localPort) bool { return p.guid == guid }); guid != 0 && len(ports) > 0 {
		if len(named) == 0 {
			return nil, unknownGUIDError(guid, ports)
		}
		all, ports = named, where(named, func(p localPort) bool { return p.linkLayer == infiniBand })
	}
	if len(ports) == 0 {
		// A host often has its Ethernet adapter's driver loaded, and lacks the other.
		if address := s.driverlessAdapter(); address != "" || len(all) == 0 {
			return nil, noAdapterError(address)
		}
		return nil, notInfiniBandError(all)
	}
	if ports, err = s.withDevices(ports); err != nil {
		return nil, err
	}
	ports = pairUp(ports)
	return append(where(ports, func(p localPort) bool { return p.hasLink }),
		where(ports, func(p localPort) bool { return !p.hasLink })...), nil
}

// pairUp joins the two halves of an XDR port. Its ordinary device has QP1 and
// is marked IsSMdisabled; QP0 and issm are on an smiN device, which has a port
// with the same GUID for each plane.
func pairUp(ports []localPort) []localPort {
	var paired []localPort
	for _, p := range ports {
		other := slices.IndexFunc(ports, func(o localPort) bool {
			return p.guid != 0 && o.guid == p.guid && o.device != p.device && o.smDisabled != p.smDisabled
		})
		if other >= 0 && p.smDisabled {
			continue
		}
		if other >= 0 {
			p.general = &ports[other]
		}
		paired = append(paired, p)
	}
	return paired
}

func where(ports []localPort, keep func(localPort) bool) []localPort {
	return slices.DeleteFunc(slices.Clone(ports), func(p localPort) bool { return !keep(p) })
}

// ports are in the order of their devices' names, as the stock tools have them.
func (s sysfs) ports() ([]localPort, error) {
	devices, err := os.ReadDir(s.path("class/infiniband"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("listing InfiniBand adapters: %w", err)
	}
	var ports []localPort
	for _, device := range devices {
		for _, port := range s.list("class/infiniband", device.Name(), "ports") {
			ports = append(ports, s.port(device.Name(), port))
		}
	}
	return ports, nil
}

func (s sysfs) port(device, port string) localPort {
	read := func(file string) string { return s.read("class/infiniband", device, "ports", port, file) }
	state, _, _ := strings.Cut(read("state"), ":")
	capabilities := mad.CapMask(number(read("cap_mask")))
	p := localPort{
		device: device, port: port,
		linkLayer:  ib.Printable(cmp.Or(read("link_layer"), infiniBand)),
		hasLink:    ib.PortState(number(state)) > ib.StateDown,
		smDisabled: capabilities.Has(mad.CapSMDisabled),
		isSM:       capabilities.Has(mad.CapIsSM),
	}
	if gid, err := netip.ParseAddr(read("gids/0")); err == nil {
		p.guid = ib.GID(gid.As16()).GUID()
	}
	return p
}

// withDevices finds each port's umadN. The kernel hands N out as devices appear.
func (s sysfs) withDevices(ports []localPort) ([]localPort, error) {
	const class = "class/infiniband_mad"
	switch version := s.read(class, "abi_version"); version {
	case abiVersion:
	case "":
		return nil, errNoModule
	default:
		return nil, fmt.Errorf("the kernel's umad interface has version %q, and weft speaks only version %s", version, abiVersion)
	}
	var found []localPort
	for _, p := range ports {
		for _, name := range s.list(class) {
			if n, ok := strings.CutPrefix(name, "umad"); ok && s.read(class, name, "ibdev") == p.device && s.read(class, name, "port") == p.port {
				p.number = n
				found = append(found, p)
			}
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("the kernel offers no umad device for %s: look for the cause in `dmesg`, "+
			"and in a container, check that the adapter is in its network namespace", list(ports, localPort.String))
	}
	return found, nil
}

// driverlessAdapter is the address of a PCI InfiniBand controller that has no RDMA device, if there is one.
func (s sysfs) driverlessAdapter() string {
	const (
		devices                = "bus/pci/devices"
		networkClass, busClass = 0x0207, 0x0c06
	)
	for _, address := range s.list(devices) {
		class := number(s.read(devices, address, "class")) >> 8
		if (class == networkClass || class == busClass) && len(s.list(devices, address, "infiniband")) == 0 {
			return address
		}
	}
	return ""
}

func (s sysfs) path(parts ...string) string { return filepath.Join(string(s), filepath.Join(parts...)) }

// read and list give nothing for what cannot be read: drivers differ in their files, and devices come and go.
func (s sysfs) read(parts ...string) string {
	// A Monitor reads every second on every host, and package os would make three times the system calls.
	fd, err := syscall.Open(s.path(parts...), syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer func() { _ = syscall.Close(fd) }()
	var text [longestAttribute]byte
	n, _ := syscall.Read(fd, text[:])
	return strings.TrimSpace(string(text[:max(n, 0)]))
}

func (s sysfs) list(parts ...string) []string {
	entries, _ := os.ReadDir(s.path(parts...))
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

func number(text string) uint64 {
	value, _ := strconv.ParseUint(text, 0, 32)
	return value
}
