package acm

import (
	"testing"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
)

func TestTheCacheIsBounded(t *testing.T) {
	c, now := newCache(), time.Now()
	var q question
	for service := range uint64(maxEntries + 100) {
		q.record.ServiceID = service
		c.put(&q, answer{}, c.now, now, time.Hour)
	}
	if _, hit := c.get(&q, now); !hit || len(c.entries) != maxEntries {
		t.Errorf("%d entries, and the last is there: %v", len(c.entries), hit)
	}
	for guid := range ib.GUID(maxEntries + 100) {
		c.drop(guid)
	}
	if len(c.dropped) > maxEntries {
		t.Errorf("%d ports are remembered as gone", len(c.dropped))
	}
}

func TestAnAnswerThatNewsHasOvertakenIsNotUsed(t *testing.T) {
	a := answer{path: mad.PathRecord{DGID: ib.MakeGID(ib.DefaultPrefix, 7)}}
	for name, c := range map[string]struct {
		news func(*cache)
		hit  bool
	}{
		"of the peer": {func(c *cache) { c.drop(7) }, false},
		"of another":  {func(c *cache) { c.drop(8) }, true},
		"of the port": {(*cache).clear, false},
	} {
		cache, now := newCache(), time.Now()
		asked := cache.now
		c.news(&cache)
		cache.put(new(question), a, asked, now, time.Hour)
		if _, hit := cache.get(new(question), now); hit != c.hit {
			t.Errorf("news %s: hit is %v", name, hit)
		}
	}
}
