package files

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"weft/internal/fault"
	"weft/internal/textfile"
)

// The files that ibacm reads unless told otherwise.
const (
	DefaultOptions   = "/etc/rdma/ibacm_opts.cfg"
	DefaultAddresses = "/etc/rdma/ibacm_addr.cfg"
	defaultHosts     = "/etc/rdma/ibacm_hosts.data"
	defaultRoutes    = "/etc/rdma/ibacm_route.data"
)

// Options is ibacm_opts.cfg.
type Options struct {
	// LogFile and LockFile are empty unless the file sets them.
	LogFile, LockFile string
	LogLevel          int
	// TCP serves clients on the loopback address, at TCPPort, instead of on the Unix socket.
	TCP     bool
	TCPPort uint16
	// KernelOnly hides the service from librdmacm.
	KernelOnly bool
	// IPsInAddressFile lets that file give endpoints IP addresses.
	IPsInAddressFile bool
	// Timeout is the wait for each try of a query to the SA.
	Timeout time.Duration
	Retries int
	// PathLife is zero unless the file limits it.
	PathLife time.Duration
	// Hosts and Routes have no Path if they are not to be read.
	Hosts, Routes Source
}

// needless are the options of ibacm's multicast protocol, its providers and its queues.
var needless = []string{
	"addr_prot", "addr_timeout", "route_prot", "loopback_prot", "resolve_depth", "sa_depth", "send_depth", "recv_depth",
	"min_mtu", "min_rate", "provider", "provider_lib_path", "umad_debug_level",
}

type optionReader struct {
	Options
	readHosts, readRoutes bool
	isOpen                bool
}

// ReadOptions warns of what will not have the effect asked for.
func ReadOptions(source Source) (Options, fault.List, error) {
	text, _, err := source.read()
	if err != nil {
		return Options{}, nil, fmt.Errorf("cannot read the options: %w", err)
	}
	return ParseOptions(source.Path, text)
}

// ParseOptions is ReadOptions for the text of a file.
func ParseOptions(name, text string) (Options, fault.List, error) {
	r := optionReader{readHosts: true, Options: Options{
		TCPPort: 6125, Timeout: 2 * time.Second, Retries: 2, Hosts: Source{Path: defaultHosts}, Routes: Source{Path: defaultRoutes},
	}}
	unknown := skipped{name: name}
	for line, words := range textfile.Words(text) {
		key := strings.ToLower(words[0])
		switch set := r.setter(key); {
		case slices.Contains(needless, key):
		case set == nil:
			unknown.add(line, fmt.Errorf("there is no option %.40q", words[0]))
		case len(words) == 1:
			return Options{}, nil, fmt.Errorf("%s:%d: %s has no value", name, line, key)
		default:
			if err := set(words[1]); err != nil {
				return Options{}, nil, fmt.Errorf("%s:%d: %s: %w", name, line, key, err)
			}
		}
	}
	warnings := unknown.all()
	if r.isOpen {
		warnings.Add(fault.IgnoredOptions, "%s: server_mode open is served on the loopback address only, as the protocol has no authentication", name)
	}
	if !r.readHosts {
		r.Hosts = Source{}
	}
	if !r.readRoutes {
		r.Routes = Source{}
	}
	return r.Options, warnings, nil
}

func (r *optionReader) setter(key string) func(string) error {
	switch key {
	case "log_file":
		return text(func(path string) { r.LogFile = path })
	case "lock_file":
		return text(func(path string) { r.LockFile = path })
	case "addr_data_file":
		return text(func(path string) { r.Hosts.Path = path })
	case "route_data_file":
		return text(func(path string) { r.Routes.Path = path })
	case "log_level":
		return number(0, math.MaxInt32, func(n int64) { r.LogLevel = int(n) })
	case "server_port":
		return number(1, math.MaxUint16, func(n int64) { r.TCPPort = uint16(n) })
	case "timeout":
		return number(1, 600_000, func(n int64) { r.Timeout = time.Duration(n) * time.Millisecond })
	case "retries":
		return number(0, 100, func(n int64) { r.Retries = int(n) })
	case "route_timeout":
		// ibacm takes 0 for less than a minute, and -1 for never.
		return number(-1, 1_000_000, func(n int64) { r.PathLife = max(time.Duration(n)*time.Minute, time.Duration(n+1)*time.Second) })
	case "server_mode":
		return choice(func(i int) { r.TCP, r.isOpen = i > 0, i == 2 }, "unix", "loop", "open")
	case "addr_preload":
		return choice(func(i int) { r.readHosts, r.Hosts.Named = i > 0, true }, "none", "acm_hosts")
	case "route_preload":
		return choice(func(i int) { r.readRoutes, r.Routes.Named = i > 0, true }, "none", "opensm_full_v1")
	case "acme_plus_kernel_only":
		return truth(&r.KernelOnly)
	case "support_ips_in_addr_cfg":
		return truth(&r.IPsInAddressFile)
	default:
		return nil
	}
}

func text(set func(string)) func(string) error {
	return func(value string) error {
		set(value)
		return nil
	}
}

func number(least, most int64, set func(int64)) func(string) error {
	return func(value string) error {
		n, err := strconv.ParseInt(value, 10, 64)
		if err != nil || n < least || n > most {
			return expected(fmt.Sprintf("a number from %d to %d", least, most), value)
		}
		set(n)
		return nil
	}
}

func choice(set func(index int), names ...string) func(string) error {
	return func(value string) error {
		i := slices.Index(names, strings.ToLower(value))
		if i < 0 {
			return expected(strings.Join(names, " or "), value)
		}
		set(i)
		return nil
	}
}

func truth(field *bool) func(string) error {
	return choice(func(i int) { *field = i%2 == 1 }, "no", "yes", "0", "1", "false", "true")
}
