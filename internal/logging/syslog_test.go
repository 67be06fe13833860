package logging_test

import (
	"io"
	"net"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/logging"
)

func withSyslog(t *testing.T) (*logging.Log, net.PacketConn) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "s")
	socket, err := net.ListenPacket("unixgram", path)
	if err != nil {
		t.Fatal(err)
	}
	out, err := logging.Open("", nil, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	log := logging.New(out, logging.Settings{})
	t.Cleanup(log.StartSyslog(path, "weft"))
	t.Cleanup(func() { _ = socket.Close() })
	return log, socket
}

func TestSyslogGetsGraveFaultsAsOneLineOfText(t *testing.T) {
	log, socket := withSyslog(t)
	log.Warn("minor", fault.SilentPeer.Attr())
	log.With("guid", "a\nb").Warn("%s\n<0>\x1b"+strings.Repeat("x", 9000), fault.DuplicateGUID.Attr())
	log.Error("end", fault.Fatal.Attr())
	_ = socket.SetReadDeadline(time.Now().Add(time.Minute))
	buf := make([]byte, 1024)
	for _, want := range []string{"^<12>.*: %s\ufffd<0>\ufffdx+ guid=a\ufffdb code=duplicate-guid\n$", "^<11>.*: end code=fatal\n$"} {
		if n, _, err := socket.ReadFrom(buf); err != nil || !regexp.MustCompile(want).Match(buf[:n]) {
			t.Errorf("got %q, want %q: %v", buf[:n], want, err)
		}
	}
}

func TestASyslogThatDoesNotReadHoldsNobodyUp(t *testing.T) {
	log, _ := withSyslog(t)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for range 5000 {
			log.InfoContext(logging.Milestone(), "SUBNET UP")
		}
	}()
	select {
	case <-done:
	case <-time.After(30 * time.Second):
		t.Error("the log waits for syslog")
	}
}
