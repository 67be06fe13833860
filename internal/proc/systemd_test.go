package proc_test

import (
	"net"
	"path/filepath"
	"testing"
	"time"

	"weft/internal/proc"
)

func TestTheWatchdogIsFedOnceForEachAnswer(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	socket, err := net.ListenPacket("unixgram", path)
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	t.Setenv("NOTIFY_SOCKET", path)
	t.Setenv("WATCHDOG_USEC", "4000")
	t.Setenv("WATCHDOG_PID", "")
	want := func(text string) {
		t.Helper()
		buf := make([]byte, 100)
		_ = socket.SetReadDeadline(time.Now().Add(time.Minute))
		if n, _, err := socket.ReadFrom(buf); err != nil || string(buf[:n]) != text {
			t.Fatalf("got %q, want %q: %v", buf[:n], text, err)
		}
	}
	loop, err := proc.Watchdog(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for range 2 {
		want("WATCHDOG=1")
		time.Sleep(20 * time.Millisecond)
		proc.NotifyStatus("a\nREADY=1")
		want("STATUS=a\ufffdREADY=1")
		<-loop.Asked()
	}
}
