package acm

import (
	"math/rand/v2"
	"time"

	"weft/internal/acm/wire"
	"weft/internal/ib"
	"weft/internal/mad"
)

const (
	// maxEntries is for one port: each peer of a full subnet by GID and by LID, and more. That takes about 50 MB.
	maxEntries = 1 << 17
	// refusalLife spares the SA a job's ranks asking in turn for a peer that is not there.
	refusalLife = time.Second
	// evictionSample is how many entries are compared to choose one that makes room.
	evictionSample = 8
)

// question is a query to the SA.
type question struct {
	record mad.PathRecord
	mask   mad.ComponentMask
}

type answer struct {
	path   mad.PathRecord
	status wire.Status
	// pending says that there is no data because the asker would not wait.
	pending bool
}

// epoch counts the news that make answers doubtful.
type epoch uint64

type entry struct {
	answer
	// asked is the epoch in which its question was sent.
	asked   epoch
	expires time.Time
}

// cache holds one port's answers. It has no clock, and its port's lock guards it.
type cache struct {
	entries map[question]entry
	now     epoch
	// cleared is when all was last dropped, and dropped when the paths to one port were.
	cleared epoch
	dropped map[ib.GUID]epoch
}

func newCache() cache { return cache{entries: map[question]entry{}, dropped: map[ib.GUID]epoch{}} }

func (c *cache) get(q *question, now time.Time) (answer, bool) {
	e, found := c.entries[*q]
	peer := e.path.DGID
	if e.status != wire.OK {
		peer = q.record.DGID
	}
	return e.answer, found && now.Before(e.expires) && e.asked >= c.dropped[peer.GUID()]
}

// put ignores an answer that news has overtaken. Lives differ by up to a quarter, so that a job's hosts do not all ask again at once.
func (c *cache) put(q *question, a answer, asked epoch, now time.Time, life time.Duration) {
	if asked < c.cleared {
		return
	}
	if len(c.entries) >= maxEntries {
		c.evict()
	}
	c.entries[*q] = entry{answer: a, asked: asked, expires: now.Add(life - rand.N(life/4+1))}
}

func (c *cache) evict() {
	var victim question
	var soonest time.Time
	seen := 0
	for q, e := range c.entries {
		if seen == 0 || e.expires.Before(soonest) {
			victim, soonest = q, e.expires
		}
		if seen++; seen == evictionSample {
			break
		}
	}
	delete(c.entries, victim)
}

// drop forgets the paths to one port, without looking for them: a whole cluster may be switched off at once.
func (c *cache) drop(peer ib.GUID) {
	if len(c.dropped) >= maxEntries {
		c.clear()
	}
	c.now++
	c.dropped[peer] = c.now
}

func (c *cache) clear() {
	now := c.now + 1
	*c = newCache()
	c.now, c.cleared = now, now
}
