//go:build !linux

package acm

import (
	"context"
	"errors"
	"net"
)

type switchboard struct{}

func newSwitchboard() (*switchboard, error) { return nil, errors.ErrUnsupported }

func (*switchboard) close() {}

func (*switchboard) connect(context.Context, *Service, net.Conn) bool { return false }
