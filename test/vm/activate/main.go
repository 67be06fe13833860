//go:build linux

// Command activate runs inside the test guest, which has no systemd. It holds the two sockets of
// ibacm.socket, starts a command at their first use, and prints what that says of its readiness.
//
//	activate COMMAND...
package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"

	"golang.org/x/sys/unix"
)

const (
	clientSocket = "/run/ibacm-unix.sock"
	notifySocket = "/run/notify.sock"
	pathQueries  = 4
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "activate:", err)
		os.Exit(1)
	}
}

func run(command []string) error {
	clients, clientsErr := bind(unix.AF_UNIX, unix.SOCK_STREAM, 0, &unix.SockaddrUnix{Name: clientSocket})
	kernel, kernelErr := bind(unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_RDMA, &unix.SockaddrNetlink{Groups: pathQueries})
	notices, noticesErr := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: notifySocket})
	if err := errors.Join(clientsErr, kernelErr, noticesErr, unix.Listen(clients, unix.SOMAXCONN)); err != nil {
		return err
	}
	fmt.Println("listening")
	go func() { _, _ = io.Copy(os.Stdout, notices) }()
	for used := 0; used <= 0; {
		// A signal makes it fail.
		used, _ = unix.Poll([]unix.PollFd{{Fd: int32(clients), Events: unix.POLLIN}, {Fd: int32(kernel), Events: unix.POLLIN}}, -1)
	}
	// Only the new process knows its ID in time.
	cmd := exec.Command("sh", append([]string{"-c", `LISTEN_PID=$$ exec "$@"`, "sh"}, command...)...)
	cmd.Env = append(os.Environ(), "LISTEN_FDS=2", "NOTIFY_SOCKET="+notifySocket)
	cmd.ExtraFiles = []*os.File{os.NewFile(uintptr(clients), "clients"), os.NewFile(uintptr(kernel), "kernel")}
	cmd.Stderr = os.Stderr
	return cmd.Run()
}

func bind(domain, kind, protocol int, address unix.Sockaddr) (int, error) {
	fd, err := unix.Socket(domain, kind|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, protocol)
	if err != nil {
		return -1, err
	}
	return fd, unix.Bind(fd, address)
}
