package ib

import "fmt"

// PKey is a partition key: 15 bits of partition, and a top bit for full membership.
type PKey uint16

const (
	// DefaultPKey is full membership of the default partition.
	DefaultPKey PKey = 0xffff

	fullMember PKey = 0x8000
)

// PKeyIndex is a position in one port's P_Key table. It means nothing on another port.
type PKeyIndex uint16

// Partition is k without its membership bit, which is also a limited member's key.
func (k PKey) Partition() PKey { return k &^ fullMember }

// Full is the key of a full member of k's partition.
func (k PKey) Full() PKey { return k | fullMember }

// IsFull reports whether k grants full membership.
func (k PKey) IsFull() bool { return k&fullMember != 0 }

// IsValid is false for 0x0000 and 0x8000, which mark an empty table entry.
func (k PKey) IsValid() bool { return k.Partition() != 0 }

// SamePartition reports whether both keys name one partition, whatever the membership.
func (k PKey) SamePartition(other PKey) bool {
	return k.IsValid() && k.Partition() == other.Partition()
}

// MayTalk reports whether holders of the two keys can exchange packets.
func (k PKey) MayTalk(other PKey) bool {
	return k.SamePartition(other) && (k.IsFull() || other.IsFull())
}

func (k PKey) String() string { return fmt.Sprintf("0x%04x", uint16(k)) }

// MKey guards a port against other managers.
type MKey uint64

// SMKey authenticates managers to each other, and trusted clients to the SA.
type SMKey uint64

// CCKey guards a port's congestion-control settings.
type CCKey uint64

// QKey guards an unreliable datagram queue pair.
type QKey uint32

// ManagementQKey is the Q_Key of every QP1.
const ManagementQKey QKey = 0x80010000
