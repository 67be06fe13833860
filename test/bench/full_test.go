package bench_test

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/sim"
)

var fullFlag = flag.String("full", "fattree:3x56", "the shape on which BenchmarkFullSubnet's hosts join their groups")

const (
	// joinsPerHost are the broadcast, all-hosts, all-nodes and solicited-node groups.
	joinsPerHost = 4
	// simulatedMLIDs is the size of a simulated switch's MFT.
	simulatedMLIDs = 4096
	// overfull has a few more end ports than there are LIDs.
	overfull = "fattree:3x56,hosts=29"
)

func (s *subnet) measureSharedMLIDs() {
	s.start("SUBNET UP", "--consolidate_ipv6_snm_req")
	if result := s.storm(); result.refused > 0 || len(result.members) != joinsPerHost {
		s.Errorf("%d joins were refused, and %d MLIDs are in use", result.refused, len(result.members))
	}
	s.wantAlarms()
}

// measureTooFewMLIDs needs more hosts than there is room for MLIDs.
func (s *subnet) measureTooFewMLIDs(room int) {
	s.start("SUBNET UP")
	result := s.storm()
	// Only solicited-node groups may go without, one for each host that came too late.
	if late := len(s.hosts) - (room - (joinsPerHost - 1)); result.refused != int64(late) || len(result.members) != room {
		s.Errorf("%d joins were refused, not %d, and %d of %d MLIDs are in use", result.refused, late, len(result.members), room)
	}
	s.wantAlarms(fault.MLIDsExhausted)
}

// BenchmarkFullSubnet prints the tables of a full subnet in docs/performance.md.
func BenchmarkFullSubnet(b *testing.B) {
	for _, part := range []struct {
		name, shape string
		measure     func(*subnet)
	}{
		{"SharedMLIDs", *fullFlag, (*subnet).measureSharedMLIDs},
		{"TooFewMLIDs", *fullFlag, func(s *subnet) { s.measureTooFewMLIDs(simulatedMLIDs) }},
		{"OnePortTooMany", overfull, func(s *subnet) { s.measureOnePortTooMany(int(ib.MaxUnicastLID), 3*time.Second) }},
	} {
		b.Run(part.name, func(b *testing.B) {
			s := newSubnet(b, part.shape, sim.Options{})
			defer func() { fmt.Println(s.table(part.name)) }()
			part.measure(s)
		})
	}
}

func TestTheFullSubnetBenchmarkHoldsOnSmallTables(t *testing.T) {
	t.Parallel()
	const lids, mlids = 63, 32
	for name, part := range map[string]struct {
		lids    uint16
		measure func(*subnet)
	}{
		"SharedMLIDs":    {1024, (*subnet).measureSharedMLIDs},
		"TooFewMLIDs":    {1024, func(s *subnet) { s.measureTooFewMLIDs(mlids) }},
		"OnePortTooMany": {lids + 1, func(s *subnet) { s.measureOnePortTooMany(lids, 200*time.Millisecond) }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			part.measure(newSubnet(t, "fattree:3x6", sim.Options{Customize: func(p *sim.Profile) {
				p.LinearFDBCap, p.MulticastFDBCap = part.lids, mlids
			}}))
		})
	}
}
