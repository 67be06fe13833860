//go:build !linux

package acm

import (
	"context"
	"errors"
	"net"
)

type poller struct{}

func newPoller() (*poller, error) { return nil, errors.ErrUnsupported }

func (*poller) close() {}

func (*poller) connect(context.Context, *Service, net.Conn) bool { return false }
