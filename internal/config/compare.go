package config

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
)

const checksumPrefix = "checksum "

// IsChecksum reports whether a value of Comparable stands for a file or a key, and is only for comparing.
func IsChecksum(value string) bool { return strings.HasPrefix(value, checksumPrefix) }

// Comparable has, by name, a value or a checksum of each thing in which the managers of a subnet should agree.
// A key could be guessed from its checksum, so only managers with an sm_key of their own compare more than whether there is one.
func (c *Config) Comparable() map[string]string {
	checksum := func(text string) string { return fmt.Sprintf("%s%.6x", checksumPrefix, sha256.Sum256([]byte(text))) }
	secret := func(isSet bool, key uint64) string {
		switch {
		case !isSet:
			return "not set"
		case !c.Election.HasSecretKey():
			return "set"
		default:
			return checksum(fmt.Sprint(key, " ", uint64(c.Election.Key)))
		}
	}
	p := &c.Policy
	partitions, qos := "no file", "off"
	if c.PartitionFile != "" {
		partitions = checksum(withoutLayout(c.PartitionText))
	}
	if p.QoS {
		// Nothing in them can fail to be written.
		tables, _ := json.Marshal(p.Lanes)
		qos = checksum(string(tables) + withoutLayout(c.QoSPolicyText))
	}
	return map[string]string{
		"partitions": partitions, "part_enforce": fmt.Sprintf("in %v, out %v", p.EnforceInbound, p.EnforceOutbound),
		"qos": qos, "max_op_vls": fmt.Sprint(uint8(p.MaxVLs)),
		"m_key": secret(c.Keys.Key != 0, uint64(c.Keys.Key)), "m_key_per_port": strings.ToUpper(fmt.Sprint(c.Keys.PerPort)), "m_key_protection_level": fmt.Sprint(c.Keys.Level),
		"sa_key": secret(c.SA.HasSecretKey(), uint64(c.SA.Key)),
		"lmc":    fmt.Sprint(p.LMC), "lmc_esp0": fmt.Sprint(p.LMCOnEnhancedPort0), "subnet_prefix": fmt.Sprintf("0x%016x", uint64(p.Prefix)),
		"routing_engine": strings.Join(p.Routing.Tried(), ","),
	}
}

// withoutLayout leaves out comments and white space.
func withoutLayout(text string) string {
	var words []string
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		words = append(words, strings.Fields(line)...)
	}
	return strings.Join(words, "")
}
