//go:build !linux

package host

import (
	"context"
	"errors"
	"io"
	"os"

	"weft/internal/acm"
)

var errNotLinux = errors.New("InfiniBand adapters can be used only on Linux; --ibsim attaches to a simulator")

// Machine fails.
func Machine(context.Context) (acm.Host, error) { return nil, errNotLinux }

// OpenKernel fails.
func OpenKernel(*os.File) (io.ReadWriteCloser, error) { return nil, errNotLinux }

// IsNetlink is false.
func IsNetlink(*os.File) bool { return false }
