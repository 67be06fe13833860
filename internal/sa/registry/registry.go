// Package registry keeps what hosts register with the subnet administrator:
// multicast groups, services, subscriptions and alias GUIDs. It has no I/O,
// clock or lock, and does not decide who may do what.
package registry

import (
	"bytes"
	"errors"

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

// versioned counts changes.
type versioned struct{ version uint64 }

// Version rises with each change.
func (v *versioned) Version() uint64 { return v.version }

func compareGIDs(a, b ib.GID) int { return bytes.Compare(a[:], b[:]) }

// Limits are lower ones for one port. Zero is none.
type Limits struct{ Joins, Services, Subscriptions uint32 }

// Hold has the limits count for what is registered from now on.
func (l Limits) Hold(gs *Groups, services *Services, subscriptions *Subscriptions) {
	gs.joins.lower, services.quota.lower, subscriptions.quota.lower = l.Joins, l.Services, l.Subscriptions
}
