package umad

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// registerAgent2 is _IOWR(0x1b, 4, registration). Architectures differ in how
// they encode one direction, but "both" comes out the same on all of them.
const registerAgent2 = 0xc0000000 | unsafe.Sizeof(registration{})<<16 | 0x1b<<8 | 4

type kernelDevice struct{ *os.File }

// openDevice does not wait for an issm node's present holder. Reads still
// wait, in the runtime's poller, so that Close wakes them.
func openDevice(path string) (device, error) {
	file, err := os.OpenFile(path, os.O_RDWR|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	return kernelDevice{file}, nil
}

func (d kernelDevice) register(r *registration) error {
	raw, err := d.SyscallConn()
	if err != nil {
		return err
	}
	var errno unix.Errno
	err = raw.Control(func(fd uintptr) {
		_, _, errno = unix.Syscall(unix.SYS_IOCTL, fd, registerAgent2, uintptr(unsafe.Pointer(r)))
	})
	if errno != 0 {
		return errno
	}
	return err
}
