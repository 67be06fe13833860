package config

import (
	"fmt"
	"slices"

	"weft/internal/fault"
	"weft/internal/plan"
	"weft/internal/policy/qos"
	"weft/internal/sa"
)

// sources are the options that Load turns into policy.
type sources struct {
	partitions, qosPolicy, prefixRoutes policyFile
	allowBoth                           bool
	noEnforcement                       bool
	originalRatesOnly                   bool
	// lanes has the tables of each kind of port as they were given, and general those for all kinds.
	lanes   plan.VLPolicy
	general qos.Tables
	// lanesGiven says that any of them was.
	lanesGiven bool
	routing    routingSources
	// given has the known options of the file and then the flags, and foreign the file's other lines.
	given   []Setting
	foreign []foreignLine
	// miscased warns of the words that OpenSM reads otherwise, as it minds their case.
	miscased fault.List
	// morePorts says that guid was a list.
	morePorts      bool
	saFileFromFlag bool
	// read has the files that were read, except the policyFiles.
	read []FileRead
}

func defaultSources() sources {
	unset := qos.Tables{HighLimit: -1}
	// A misspelt name must not fall back to defaults that give everyone everything.
	partitions := stockFile("partitions.conf")
	partitions.isRequired = true
	return sources{
		partitions:   partitions,
		qosPolicy:    stockFile("qos-policy.conf"),
		prefixRoutes: stockFile("prefix-routes.conf"),
		lanes:        plan.VLPolicy{Adapter: unset, Router: unset, Port0: unset, SwitchPort: unset},
		general:      unset,
		routing:      defaultRoutingSources(),
	}
}

func (c *Config) loadPolicy(warnings *fault.List) error {
	s, lanes := &c.sources, &c.Policy.Lanes
	general := s.general.Or(qos.DefaultTables())
	lanes.Adapter, lanes.Router = s.lanes.Adapter.Or(general), s.lanes.Router.Or(general)
	lanes.Port0, lanes.SwitchPort = s.lanes.Port0.Or(general), s.lanes.SwitchPort.Or(general)
	if s.lanesGiven && !c.Policy.QoS {
		warnings.Add(fault.QoSOff, "the qos_ options have no effect, as QoS is off; turn it on with -Q or qos TRUE")
	}
	if s.noEnforcement {
		c.Policy.EnforceInbound, c.Policy.EnforceOutbound = false, false
	}
	if s.originalRatesOnly && (c.SA.MaxRate == 0 || c.SA.MaxRate.Mbps() > fastestOriginalRate.Mbps()) {
		c.SA.MaxRate = fastestOriginalRate
	}
	if err := c.loadPartitions(warnings); err != nil {
		return err
	}
	if err := c.loadQoSPolicy(warnings); err != nil {
		return err
	}
	text, _, err := s.prefixRoutes.read()
	if err != nil {
		return fmt.Errorf("cannot read the prefix routes: %w", err)
	}
	c.SA.PrefixRoutes, err = sa.ParsePrefixRoutes(s.prefixRoutes.name(), text)
	return err
}

func (c *Config) loadQoSPolicy(warnings *fault.List) error {
	file := &c.sources.qosPolicy
	text, found, err := file.read()
	switch {
	case err != nil && (c.Policy.QoS || file.fromFlag):
		return fmt.Errorf("cannot read the QoS policy: %w", err)
	case !found:
		// With QoS off, nothing is lost.
		file.isMissing = file.isMissing && c.Policy.QoS
		return nil
	case !c.Policy.QoS:
		warnings.Add(fault.QoSOff, "%s has no effect, as QoS is off; turn it on with -Q or qos TRUE", file.name())
		return nil
	}
	policy, doubts, err := qos.Parse(file.name(), text, c.Policy.Partitions)
	if err != nil {
		return err
	}
	var overrides fault.List
	c.Policy.QoSPolicy, c.QoSPolicyFile, c.QoSPolicyText = policy, file.name(), text
	c.Policy.Partitions, overrides = policy.OverrideSLs(c.Policy.Partitions)
	*warnings = slices.Concat(*warnings, doubts, overrides)
	return nil
}
