package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/common/config/secret"
	"golang.org/x/crypto/bcrypt"

	"weft/internal/api/share"
	"weft/test/expect"
)

func TestALocalClientIsKnownByItsAccount(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	defer listener.Close()
	for _, from := range []net.IP{{127, 0, 0, 1}, {127, 1, 2, 3}} {
		client, err := (&net.Dialer{LocalAddr: &net.TCPAddr{IP: from}}).Dial("tcp", listener.Addr().String())
		expect.NoError(t, err)
		conn, err := listener.Accept()
		expect.NoError(t, err)
		open := sourceOf(conn)
		expect.NoError(t, client.Close())
		if closed := sourceOf(conn); open != fmt.Sprint("uid ", os.Geteuid()) || closed != "this host" {
			t.Errorf("from %v it is %q, and %q once closed", from, open, closed)
		}
		expect.NoError(t, conn.Close())
	}
}

// No server runs here, so no timeout makes the room.
func TestTheOldestStrangerMakesRoom(t *testing.T) {
	inner, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	listener := shareConnections(inner)
	defer listener.Close()
	var all []*connection
	for i := range 2 + maxStrangers + 1 {
		client, err := net.Dial("tcp", inner.Addr().String())
		expect.NoError(t, err)
		conn, err := listener.Accept()
		expect.NoError(t, err)
		t.Cleanup(func() { _, _ = client.Close(), conn.Close() })
		all = append(all, conn.(*connection))
		switch i {
		case 0:
			all[i].hold()
		case 1:
			all[i].setClient("user a")
			all[i].hold()()
		case 2:
			// A wrong password is held while it is checked.
			all[i].hold()()
		}
	}
	for i, conn := range all {
		if conn.closed != (i == 2) {
			t.Errorf("connection %d: closed is %t", i, conn.closed)
		}
	}
}

func TestAPageUnderAnotherNameCannotReadTheMetrics(t *testing.T) {
	ctx := context.WithValue(t.Context(), http.LocalAddrContextKey, &net.TCPAddr{IP: net.IP{192, 0, 2, 1}})
	for header, known := range map[[2]string]bool{{"User-Agent", "Prometheus/3.0.0"}: true, {"User-Agent", "Mozilla/5.0"}: false, {"Connection", "keep-alive"}: false} {
		r := httptest.NewRequestWithContext(ctx, http.MethodGet, "http://other.test/metrics", nil)
		r.Header.Set(header[0], header[1])
		if new(gate).knowsHost(r) != known {
			t.Errorf("with %v, want %t", header, known)
		}
	}
}

type checker struct {
	*passwords
	as func(source, user, password string) error
}

func newChecker(t *testing.T) checker {
	hash, err := bcrypt.GenerateFromPassword([]byte("right"), bcrypt.MinCost)
	expect.NoError(t, err)
	p, listener, config := newPasswords(), shareConnections(nil), &webConfig{}
	config.Users = map[string]secret.Secret{"old": secret.Secret(hash), "new": secret.Secret(hash)}
	return checker{p, func(source, user, password string) error {
		ctx := withConnection(share.WithClient(t.Context(), source), &connection{listener: listener, leave: func() {}})
		r := httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil)
		r.SetBasicAuth(user, password)
		return p.check(config, httptest.NewRecorder(), r)
	}}
}

func TestGuessesDoNotHoldUpUsers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newChecker(t)
		check := p.as
		expect.NoError(t, check("shared", "old", "right"))
		// The first guess never ends, so nothing that needs the source's turn does.
		release := make(chan struct{})
		go func() { _ = p.sources.Do(t.Context(), "shared", func() { <-release }) }()
		synctest.Wait()
		for range maxLogins {
			go func() { _ = check("shared", "old", "guess") }()
		}
		time.Sleep(guessDelay)
		synctest.Wait()
		if err := check("shared", "old", "guess"); !errors.Is(err, errLogins) {
			t.Errorf("one more guess got %v", err)
		}
		expect.NoError(t, check("shared", "old", "right"))
		first := make(chan error)
		go func() { first <- check("elsewhere", "new", "right") }()
		synctest.Wait()
		close(release)
		expect.NoError(t, <-first)
	})
}

func TestGuessesAtOneNameLeaveTheSourceItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		check := newChecker(t)
		go func() { _ = check.names.Do(t.Context(), "proxy/old", func() { <-t.Context().Done() }) }()
		synctest.Wait()
		guess := make(chan error, 1)
		go func() { guess <- check.as("proxy", "old", "guess") }()
		synctest.Wait()
		expect.NoError(t, check.as("proxy", "new", "right"))
		if len(guess) > 0 {
			t.Error("a guess has passed the one before it")
		}
	})
}
