package config

import (
	"errors"
	"fmt"

	"weft/internal/fault"
	"weft/internal/partition"
)

func (c *Config) loadPartitions(warnings *fault.List) error {
	file := &c.sources.partitions
	text, found, err := file.read()
	if err != nil {
		return fmt.Errorf("cannot read the partitions: %w", err)
	}
	policy, doubts, err := partition.Parse(file.name(), text, partition.Options{
		AllowBoth: c.sources.allowBoth, QoS: c.Policy.QoS, AnyMGID: !c.SA.ValidateIPoIBGroups,
	})
	if errors.Is(err, partition.ErrEmpty) {
		code, state := fault.PartitionFile, "defines no partition"
		if !found {
			code, state = fault.DefaultPartitions, "does not exist"
		}
		warnings.Add(code, "%s %s, so every port is a full member of the default partition, with IPoIB", file.name(), state)
		return nil
	}
	if err != nil {
		return err
	}
	c.Policy.Partitions, c.PartitionFile = policy, file.name()
	*warnings = append(*warnings, doubts...)
	return nil
}
