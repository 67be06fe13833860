//go:build !linux

package acm

import "net"

func userOf(net.Conn) user { return anonymous }
