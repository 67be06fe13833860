// Package registry keeps what hosts register with the subnet administrator:
// multicast groups, services, subscriptions and alias GUIDs. It has no I/O,
// clock or lock, and does not decide who may do what.
package registry

import (
	"bytes"
	"errors"
	"fmt"

	"weft/internal/ib"
)

// The limits for one port, and for the subnet.
const (
	MaxJoinsPerPort         = 65_536
	MaxJoins                = 2 << 20
	MaxGroupsCreatedPerPort = 4096
	MaxGroupsCreated        = 1 << 20
	MaxServicesPerPort      = 1024
	MaxServices             = 1 << 18
	MaxSubscriptionsPerPort = 256
	MaxSubscriptions        = 1 << 19
)

// ErrNoMLID means that every MLID is in use.
var ErrNoMLID = errors.New("no MLID is free")

// LimitError says that a port, or if Port is zero the subnet, has as many of something as it may.
type LimitError struct {
	Port  ib.GUID
	What  string
	Limit int
}

func (e *LimitError) Error() string {
	if e.Port == 0 {
		return fmt.Sprintf("the subnet has reached the limit of %d %s", e.Limit, e.What)
	}
	return fmt.Sprintf("port %v has reached the limit of %d %s", e.Port, e.Limit, e.What)
}

// quota counts one kind of thing by the port that asked for it, so that no port can use up another's share.
type quota struct {
	what           string
	perPort, inAll int
	used           map[ib.GUID]int
	total          int
}

func newQuota(what string, perPort, inAll int) quota {
	return quota{what: what, perPort: perPort, inAll: inAll, used: map[ib.GUID]int{}}
}

func (q *quota) check(port ib.GUID) error {
	switch {
	case q.used[port] >= q.perPort:
		return &LimitError{port, q.what, q.perPort}
	case q.total >= q.inAll:
		return &LimitError{0, q.what, q.inAll}
	default:
		return nil
	}
}

func (q *quota) add(port ib.GUID, n int) {
	q.total += n
	if q.used[port] += n; q.used[port] == 0 {
		delete(q.used, port)
	}
}

// versioned counts changes.
type versioned struct{ version uint64 }

// Version rises with each change.
func (v *versioned) Version() uint64 { return v.version }

func compareGIDs(a, b ib.GID) int { return bytes.Compare(a[:], b[:]) }
