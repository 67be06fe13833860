//go:build !linux

package acm

import "net"

func direct(conn net.Conn) net.Conn { return conn }
