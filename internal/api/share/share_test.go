package share_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"weft/internal/api/share"
)

func TestPlacesEvenOut(t *testing.T) {
	for _, c := range []struct {
		push             bool
		arrivals, result string
	}{
		{false, "aaaaa", "refused a4"},
		{false, "aaaabbb", "evicted a0, evicted a1, refused b6"},
		{false, "baaacd", "evicted a1, evicted a2"},
		{false, "abcde", "refused e4"},
		{true, "baaaaa", "evicted a1, evicted a2"},
		{true, "abcde", "evicted a0"},
	} {
		places := share.NewPlaces(4)
		var result []string
		for i, client := range strings.Split(c.arrivals, "") {
			var leave func()
			evict, ok := func() { result = append(result, fmt.Sprint("evicted ", client, i)); leave() }, true
			if c.push {
				leave = places.Push(client, evict)
			} else {
				leave, ok = places.Take(client, evict)
			}
			if !ok {
				result = append(result, fmt.Sprint("refused ", client, i))
			}
		}
		if got := strings.Join(result, ", "); got != c.result {
			t.Errorf("%s: got %q, want %q", c.arrivals, got, c.result)
		}
	}
}

func TestClientsTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns, order := share.NewTurns(1), make(chan rune, 6)
		for _, client := range "aaaabc" {
			go func() {
				_ = turns.Do(t.Context(), string(client), func() { time.Sleep(time.Second); order <- client })
			}()
			synctest.Wait()
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if err := turns.Do(ctx, "a", func() { t.Error("it ran for a client that had gone") }); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		if got := string([]rune{<-order, <-order, <-order, <-order, <-order, <-order}); got != "abcaaa" {
			t.Errorf("the order was %s", got)
		}
	})
}
