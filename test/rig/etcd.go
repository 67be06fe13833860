package rig

import (
	"net"
	"runtime"
	"slices"
	"testing"
)

// Etcd is a cluster of one member, on loopback.
type Etcd struct {
	*Process
	// Address is its HOST:PORT for clients.
	Address string
	argv    []string
}

// StartEtcd starts Debian's etcd with no data. scheme is "http", or "https" if args name its certificate.
func StartEtcd(t testing.TB, scheme string, args ...string) *Etcd {
	t.Helper()
	e := &Etcd{Address: freeAddress(t)}
	clients, peers := scheme+"://"+e.Address, "http://"+freeAddress(t)
	e.argv = slices.Concat([]string{
		Path(t, "etcd"), "--data-dir", t.TempDir(), "--heartbeat-interval", "20", "--election-timeout", "100",
		"--listen-client-urls", clients, "--advertise-client-urls", clients,
		"--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers, "--initial-cluster", "default=" + peers,
	}, args)
	e.Start(t)
	return e
}

// Start starts it again, after Kill, with the data that it had.
func (e *Etcd) Start(t testing.TB) {
	t.Helper()
	// It would otherwise refuse to run on arm64.
	e.Process = newProcess(t, "etcd", []string{"ETCD_UNSUPPORTED_ARCH=" + runtime.GOARCH}, e.argv...).start()
	e.WaitLog("ready to serve client requests")
}

func freeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	return listener.Addr().String()
}
