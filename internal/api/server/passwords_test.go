package server

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"weft/test/expect"
)

func TestAGuesserWaitsForTheCachesAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newChecker(t)
		took := func(source string) time.Duration {
			began := time.Now()
			expect.NoError(t, p.as(source, "old", "right"))
			return time.Since(began)
		}
		for miss := range freeMisses {
			if took("guesser") != 0 || p.as("guesser", "old", "wrong") == nil {
				t.Fatalf("after %d misses a user waits, or a guess passes", miss)
			}
		}
		if took("guesser") != guessDelay || took("other") != 0 {
			t.Error("a guess is confirmed at once, or another source has to wait")
		}
		if time.Sleep(missMemory + time.Second); took("guesser") != 0 {
			t.Error("the misses are not forgotten")
		}
	})
}

func TestAConnectionThatWasLetInDoesNotWaitBehindAGuesser(t *testing.T) {
	p, user := newPasswords(), new(connection)
	p.good.Store("admin", digest("", "right"))
	user.password.Store(new(digest("admin", "right")))
	waits := func(on *connection, password string) bool {
		r := httptest.NewRequestWithContext(context.WithValue(t.Context(), connectionKey{}, on), http.MethodGet, "/", nil)
		r.SetBasicAuth("admin", password)
		return p.mayBeGuess(new(webConfig), r)
	}
	for range freeMisses {
		waits(new(connection), "wrong")
	}
	if waits(user, "right") || !waits(user, "wrong") {
		t.Error("the connection's own password waits, or another does not")
	}
}
