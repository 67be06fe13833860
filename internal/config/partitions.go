package config

import (
	"errors"
	"fmt"

	"weft/internal/fault"
	"weft/internal/policy/partition"
)

func (c *Config) loadPartitions(warnings *fault.List) error {
	file := &c.sources.partitions
	text, found, err := file.read()
	if err != nil {
		return fmt.Errorf("cannot read the partitions: %w", err)
	}
	policy, doubts, err := c.parsePartitions(file.name(), text, c.sources.allowBoth)
	if errors.Is(err, partition.ErrEmpty) {
		code, state := fault.PartitionFile, "defines no partition"
		if !found {
			code, state = fault.DefaultPartitions, "does not exist"
		}
		warnings.Add(code, "%s %s, so every port is a full member of the default partition, with IPoIB, unless the fabric has had partitions: those are kept", file.name(), state)
		return nil
	}
	if err != nil {
		return err
	}
	c.Policy.Partitions, c.PartitionFile, c.PartitionText = policy, file.name(), text
	*warnings = append(*warnings, doubts...)
	return nil
}

func (c *Config) parsePartitions(name, text string, allowBoth bool) (*partition.Policy, fault.List, error) {
	return partition.Parse(name, text, partition.Options{AllowBoth: allowBoth, QoS: c.Policy.QoS, AnyMGID: !c.SA.ValidateIPoIBGroups})
}

// ParseKeptPartitions reads what stands in for a missing partition file.
func (c *Config) ParseKeptPartitions(name, text string) (*partition.Policy, error) {
	policy, _, err := c.parsePartitions(name, text, true)
	return policy, err
}

// ExpectedPartitionFile is where the partitions were looked for.
func (c *Config) ExpectedPartitionFile() string { return c.sources.partitions.name() }
