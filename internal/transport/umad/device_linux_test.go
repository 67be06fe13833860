package umad

import (
	"errors"
	"path/filepath"
	"syscall"
	"testing"
	"unsafe"

	"weft/internal/transport"
)

// The numbers are those of <rdma/ib_user_mad.h>.
func TestRegistrationHasTheKernelsLayout(t *testing.T) {
	var r registration
	got := [...]uintptr{
		registerAgent2, unsafe.Offsetof(r.qp), unsafe.Offsetof(r.class), unsafe.Offsetof(r.classVersion),
		unsafe.Offsetof(r.methods), unsafe.Offsetof(r.rmppVersion),
	}
	if want := [...]uintptr{0xc0281b04, 4, 8, 9, 16, 36}; got != want {
		t.Errorf("got %#x, want %#x", got, want)
	}
}

func TestOpenReachesTheKernel(t *testing.T) {
	m := newMachine(t)
	m.addPort("mlx5_0", 1, 0xa1)
	options := Options{Role: transport.Manager, SysRoot: m.root, DevRoot: filepath.Join(m.root, "dev")}
	_, err := Open(options)
	wantError(t, err, "umad0 does not exist")

	m.write("dev/infiniband/umad0", "a plain file takes no ioctl")
	if _, err := Open(options); !errors.Is(err, syscall.ENOTTY) {
		t.Errorf("got %v, want ENOTTY", err)
	}
}
