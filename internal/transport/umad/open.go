// Package umad is the transport.Port of a real adapter, through Linux's /dev/infiniband/umadN.
package umad

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"

	"weft/internal/ib"
	"weft/internal/transport"
)

// Options says which port to open.
type Options struct {
	// GUID is the port's. Zero means the first usable port, preferring one with a link.
	GUID ib.GUID
	// Name, if it has a Device, chooses the port instead.
	Name transport.PortName
	Role transport.Role
	// SysRoot and DevRoot stand in for /sys and /dev, if set.
	SysRoot, DevRoot string
}

// unusableError marks a port that is passed over when no GUID was given. Other
// failures stop the search, since the next port may be on another fabric.
type unusableError struct{ error }

func (e unusableError) Unwrap() error { return e.error }

// ErrNoQP0 is for a port that can never have a manager, which sysfs does not always show.
var ErrNoQP0 = errors.New("the port has no QP0, so it cannot send subnet management packets, as is usual for a virtual function: " + usePhysicalPort)

// Open opens a port, whether or not it has a link.
func Open(options Options) (transport.Port, error) {
	if runtime.GOOS != "linux" {
		return nil, fmt.Errorf("InfiniBand adapters can be used only on Linux, and this is %s: %s", runtime.GOOS, trySimulator)
	}
	return open(options, openDevice)
}

func open(options Options, openDevice func(path string) (device, error)) (transport.Port, error) {
	s := sysfs(cmp.Or(options.SysRoot, "/sys"))
	var candidates []localPort
	var err error
	if name := options.Name; name.Device != "" {
		candidates, err = s.withDevices([]localPort{s.port(name.Device, strconv.Itoa(int(name.Number)))})
	} else {
		candidates, err = s.candidates(options.GUID)
	}
	if err != nil {
		return nil, err
	}
	o := opener{role: options.Role, dir: filepath.Join(cmp.Or(options.DevRoot, "/dev"), "infiniband"), openDevice: openDevice}
	var failures []error
	for _, local := range candidates {
		p, err := o.open(local)
		if err == nil {
			return p, nil
		}
		failures = append(failures, fmt.Errorf("%s: %w", local, err))
		if !errors.As(err, new(unusableError)) {
			break
		}
	}
	return nil, errors.Join(failures...)
}

type opener struct {
	role       transport.Role
	dir        string
	openDevice func(path string) (device, error)
}

func (o opener) open(local localPort) (*port, error) {
	if o.role == transport.Manager && local.smDisabled {
		return nil, unusableError{errors.New("the port does not allow a subnet manager (IsSMdisabled), " +
			"as is usual for a virtual function: " + usePhysicalPort +
			"; an XDR adapter needs its SMI device first (`rdma dev add smi0 type SMI parent " + ib.Printable(local.device) + "`)")}
	}
	// Registering beside another manager would fail too, but with an error in the kernel's log.
	if o.role == transport.Manager && local.isSM {
		issm, err := o.openNode("issm" + local.number)
		if err == nil {
			err = issm.Close()
		}
		if err != nil {
			return nil, err
		}
	}
	p := newPort(local.String())
	p.guid = local.guid
	if err := o.claim(p, local); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	p.start()
	return p, nil
}

// claim registers the agents before it sets IsSM, since other managers start asking when they see the bit.
func (o opener) claim(p *port, local localPort) error {
	for _, qp := range []ib.QP{ib.QP0, ib.QP1} {
		owner := &local
		if qp == ib.QP1 && local.general != nil {
			owner = local.general
		}
		dev, err := o.openNode("umad" + owner.number)
		if err != nil {
			return err
		}
		q := newQueue(dev)
		p.queues = append(p.queues, q)
		if err := o.registerAll(p, q, qp); err != nil {
			return err
		}
	}
	if o.role != transport.Manager {
		return nil
	}
	issm, err := o.openNode("issm" + local.number)
	if err == nil {
		p.issm = issm
	}
	return err
}

func (o opener) registerAll(p *port, q *queue, qp ib.QP) error {
	for _, s := range services {
		if s.qp != qp {
			continue
		}
		id, err := s.register(q.device, o.role)
		switch {
		case err == nil:
			p.agents[s.class] = agent{queue: q, id: id}
		case !errors.Is(err, syscall.EPROTONOSUPPORT) || qp != ib.QP0:
			return err
		case o.role == transport.Manager:
			return unusableError{ErrNoQP0}
		default: // A client can still ask the SA.
		}
	}
	return nil
}

func (o opener) openNode(name string) (device, error) {
	path := filepath.Join(o.dir, name)
	dev, err := o.openDevice(path)
	switch {
	case err == nil:
		return dev, nil
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("no permission to open %s: run as root, or give this user read and write access "+
			"to the umad and issm devices in %s", path, o.dir)
	case errors.Is(err, fs.ErrNotExist):
		return nil, unusableError{fmt.Errorf("%s does not exist: in a container, pass in %s with its umad and issm devices; "+
			"otherwise check that udev is running", path, o.dir)}
	case errors.Is(err, syscall.EAGAIN):
		return nil, errManagerRunning
	default:
		return nil, err
	}
}
