package server

import (
	"encoding/binary"
	"fmt"
	"net"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// sourceOf names where a connection comes from: an address, or on this host an account,
// as all accounts share its addresses and each can use any of loopback's.
func sourceOf(conn net.Conn) string {
	remote, _ := conn.RemoteAddr().(*net.TCPAddr)
	local, _ := conn.LocalAddr().(*net.TCPAddr)
	if !remote.IP.IsLoopback() && !local.IP.IsLoopback() && !remote.IP.Equal(local.IP) {
		return remote.IP.String()
	}
	if uid, ok := ownerOf(remote, local); ok {
		return fmt.Sprint("uid ", uid)
	}
	return "this host"
}

// These are inet_diag_sockid, inet_diag_req_v2 and inet_diag_msg of linux/inet_diag.h.
type (
	socketID struct {
		Ports     [2][2]byte
		Addresses [2][16]byte
		Interface uint32
		Cookie    [2]uint32
	}
	socketQuestion struct {
		Family, Protocol, _, _ uint8
		States                 uint32
		ID                     socketID
	}
	socketAnswer struct {
		_, State, _, _      uint8
		ID                  socketID
		_, _, _, UID, Inode uint32
	}
)

// ownerOf looks one socket up. netlink.SocketGet would walk the kernel's whole table, and matches on ports alone.
func ownerOf(from, to *net.TCPAddr) (uid uint32, ok bool) {
	question := socketQuestion{Family: unix.AF_INET6, Protocol: unix.IPPROTO_TCP}
	question.ID.Cookie = [2]uint32{nl.TCPDIAG_NOCOOKIE, nl.TCPDIAG_NOCOOKIE}
	for i, end := range []*net.TCPAddr{from, to} {
		address := end.AddrPort().Addr().Unmap()
		if address.Is4() {
			question.Family = unix.AF_INET
		}
		copy(question.ID.Addresses[i][:], address.AsSlice())
		binary.BigEndian.PutUint16(question.ID.Ports[i][:], end.AddrPort().Port())
	}
	data, err := binary.Append(nil, binary.NativeEndian, question)
	if err != nil {
		return 0, false
	}
	request := nl.NewNetlinkRequest(nl.SOCK_DIAG_BY_FAMILY, 0)
	request.AddRawData(data)
	answers, err := request.Execute(unix.NETLINK_INET_DIAG, nl.SOCK_DIAG_BY_FAMILY)
	if err != nil || len(answers) != 1 {
		return 0, false
	}
	var answer socketAnswer
	_, err = binary.Decode(answers[0], binary.NativeEndian, &answer)
	// A socket that its program has closed has no inode, and would pass for root's.
	return answer.UID, err == nil && answer.Inode != 0 && answer.State == unix.BPF_TCP_ESTABLISHED
}
