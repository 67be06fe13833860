package server_test

import (
	"bufio"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"weft/test/expect"
)

func login(password string) string {
	return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte("admin:"+password)) + "\r\n"
}

// dial connects, sends some text and stays.
func (s *site) dial(text string) net.Conn {
	conn, err := net.Dial("tcp", s.host)
	expect.NoError(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	_, err = io.WriteString(conn, text)
	expect.NoError(s.t, err)
	return conn
}

func wantStatus(t *testing.T, conn net.Conn, code int) {
	t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	expect.NoError(t, err)
	expect.NoError(t, response.Body.Close())
	if response.StatusCode != code {
		t.Fatalf("got %s, want %d", response.Status, code)
	}
}

// All of them come from the user's own address and account.
func TestStrangersCannotKeepAUserOut(t *testing.T) {
	const request = "GET /api/v1/status HTTP/1.1\r\nHost: localhost\r\n"
	for _, c := range []struct {
		name, text string
		status     int
		secure     bool
	}{
		{name: "silent"},
		{name: "mid-header", text: request},
		{name: "after a 401", text: request + "\r\n", status: http.StatusUnauthorized},
		{name: "slow body", text: request + "Content-Length: 9\r\n\r\n{"},
		{name: "not reading", text: strings.Repeat(request+"\r\n", 5)},
		{name: "mid-handshake", text: "\x16\x03\x01\x02\x00\x01", secure: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			var s *site
			if c.secure {
				s = newAuthority(t).serve(users(t, "right"), "", "admin")
			} else {
				s = serveWeb(t, users(t, "right"))
			}
			stream := s.follow("admin:right@")
			var idle net.Conn
			if !c.secure {
				idle = s.dial(request + login("right") + "\r\n")
				wantStatus(t, idle, http.StatusOK)
			}
			first := s.dial("")
			for range 600 {
				if conn := s.dial(c.text); c.status != 0 {
					wantStatus(t, conn, c.status)
				}
			}
			want(t, s.send("admin:right@", "", status, ""), http.StatusOK, "master")
			if _, err := first.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
				t.Error("the oldest stranger was not closed")
			}
			s.wantEvent(stream)
			if idle != nil {
				_, err := io.WriteString(idle, request+login("right")+"\r\n")
				expect.NoError(t, err)
				wantStatus(t, idle, http.StatusOK)
			}
		})
	}
}

func TestIdleClientsOfAnOpenListenerMakeRoom(t *testing.T) {
	s := serveWeb(t, "")
	stream := s.follow("")
	for range 900 {
		wantStatus(t, s.dial("GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"), http.StatusOK)
	}
	s.wantEvent(stream)
}
