package umad

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/transport"
	"weft/test/expect"
)

// machine is a mock sysfs, and a kernel that keeps the rules of ib_umad.
type machine struct {
	t     *testing.T
	root  string
	ports int
	// denied gives the error for opening a node, and noQP0 marks the nodes of virtual functions.
	denied map[string]error
	noQP0  map[string]bool
	opened []*fakeDevice
}

func newMachine(t *testing.T) *machine {
	return &machine{t: t, root: t.TempDir(), denied: map[string]error{}, noQP0: map[string]bool{}}
}

func (m *machine) write(path, text string) {
	path = filepath.Join(m.root, path)
	check(m.t, os.MkdirAll(filepath.Dir(path), 0o750))
	check(m.t, os.WriteFile(path, []byte(text+"\n"), 0o600))
}

func (m *machine) remove(path string) { check(m.t, os.RemoveAll(filepath.Join(m.root, path))) }

// addPort adds an InfiniBand port with a link, and the next umadN. Changes are pairs of a file and its text.
func (m *machine) addPort(device string, port int, guid ib.GUID, changes ...string) {
	gid := fmt.Sprintf("fe80:0000:0000:0000:%04x:%04x:%04x:%04x", uint16(guid>>48), uint16(guid>>32), uint16(guid>>16), uint16(guid))
	files := append([]string{"link_layer", "InfiniBand", "state", "2: INIT", "cap_mask", "0xa651e848", "gids/0", gid}, changes...)
	for pair := range slices.Chunk(files, 2) {
		m.write(fmt.Sprintf("class/infiniband/%s/ports/%d/%s", device, port, pair[0]), pair[1])
	}
	m.write("class/infiniband_mad/abi_version", "5")
	for _, kind := range []string{"umad", "issm"} {
		m.write(fmt.Sprintf("class/infiniband_mad/%s%d/ibdev", kind, m.ports), device)
		m.write(fmt.Sprintf("class/infiniband_mad/%s%d/port", kind, m.ports), strconv.Itoa(port))
	}
	m.ports++
}

func (m *machine) open(guid ib.GUID, role transport.Role) (transport.Port, error) {
	p, err := open(Options{GUID: guid, Role: role, SysRoot: m.root}, m.openDevice)
	if err == nil {
		m.t.Cleanup(func() { check(m.t, p.Close()) })
	}
	return p, err
}

func (m *machine) openDevice(path string) (device, error) {
	name := strings.TrimPrefix(path, "/dev/infiniband/")
	err := m.denied[name]
	if strings.HasPrefix(name, "issm") && slices.Contains(m.held(), name) {
		err = syscall.EAGAIN
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	d := &fakeDevice{machine: m, name: name}
	d.changed.L = &d.mu
	m.opened = append(m.opened, d)
	return d, nil
}

// held names the nodes that are open, in the order of opening.
func (m *machine) held() []string {
	var names []string
	for _, d := range m.opened {
		if !d.closed {
			names = append(names, d.name)
		}
	}
	return names
}

type fakeDevice struct {
	machine *machine
	name    string
	agents  []registration
	written [][]byte
	// refusal is the error for the next write.
	refusal error

	// mu guards what the port's reader sees.
	mu              sync.Mutex
	changed         sync.Cond
	inbox           [][]byte
	closed, removed bool
}

func (d *fakeDevice) register(r *registration) error {
	if r.qp == ib.QP0 && d.machine.noQP0[d.name] {
		return syscall.EPROTONOSUPPORT
	}
	if r.class.IsSMP() != (r.qp == ib.QP0) || r.rmppVersion != 0 && r.class != mad.ClassSA {
		return syscall.EINVAL
	}
	for _, other := range d.machine.opened {
		for _, a := range other.agents {
			if other.name == d.name && !other.closed && a.class == r.class && a.methods[0]&r.methods[0] != 0 {
				return syscall.EINVAL
			}
		}
	}
	r.id = agentID(len(d.agents))
	d.agents = append(d.agents, *r)
	return nil
}

func (d *fakeDevice) change(apply func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	apply()
	d.changed.Broadcast()
}

func (d *fakeDevice) deliver(h header, message []byte) {
	var b [headerSize]byte
	h.length = uint32(headerSize + len(message))
	h.encode(&b)
	d.change(func() { d.inbox = append(d.inbox, append(b[:], message...)) })
}

func (d *fakeDevice) Read(b []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for len(d.inbox) == 0 && !d.closed && !d.removed {
		d.changed.Wait()
	}
	switch {
	case d.closed:
		return 0, os.ErrClosed
	case d.removed:
		return 0, syscall.EIO
	case len(b) < packetSize:
		return 0, syscall.EINVAL
	case len(b) < len(d.inbox[0]):
		copy(b, d.inbox[0][:packetSize])
		return 0, &fs.PathError{Op: "read", Path: d.name, Err: syscall.ENOSPC}
	}
	n := copy(b, d.inbox[0])
	d.inbox = d.inbox[1:]
	return n, nil
}

func (d *fakeDevice) Write(b []byte) (int, error) {
	if err := d.refusal; err != nil {
		d.refusal = nil
		return 0, &fs.PathError{Op: "write", Path: d.name, Err: err}
	}
	if d.closed {
		return 0, os.ErrClosed
	}
	if id := host.Uint32(b); int(id) >= len(d.agents) || d.agents[id].class != mad.Class(b[headerSize+1]) {
		d.machine.t.Errorf("class 0x%02x was sent by agent %d of %+v", b[headerSize+1], id, d.agents)
	}
	d.written = append(d.written, slices.Clone(b))
	return len(b), nil
}

func (d *fakeDevice) Close() error {
	d.change(func() { d.closed = true })
	return nil
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var wantError = expect.Error
