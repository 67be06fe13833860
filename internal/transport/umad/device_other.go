//go:build !linux

package umad

import "errors"

func openDevice(string) (device, error) { return nil, errors.ErrUnsupported }
