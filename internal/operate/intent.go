package operate

import (
	"context"

	"weft/internal/api"
	"weft/internal/ib"
)

var errNoIntent = api.Errorf(api.Conflict, "this manager takes no partitions or drains at run time")

// Partitions implements api.Backend.
func (b *Backend) Partitions() ([]api.Partition, error) { return nil, errNoIntent }

// Drains implements api.Backend.
func (b *Backend) Drains() ([]api.Drain, error) { return []api.Drain{}, nil }

// Drain implements api.Backend.
func (b *Backend) Drain(context.Context, string, string) (api.Drain, error) {
	return api.Drain{}, errNoIntent
}

// Undrain implements api.Backend.
func (b *Backend) Undrain(context.Context, string) error { return errNoIntent }

// AddToPartition implements api.Backend.
func (b *Backend) AddToPartition(context.Context, ib.PKey, api.PartitionChange) error {
	return errNoIntent
}

// RemoveFromPartition implements api.Backend.
func (b *Backend) RemoveFromPartition(context.Context, ib.PKey, []ib.GUID) error { return errNoIntent }
