package sm_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/sim"
	"weft/test/rig"
)

func TestEachOptionChangesWhatTheFabricHolds(t *testing.T) {
	host, leaf, uplink := func(c *cluster) mad.PortInfo { return c.port("H2", 1) }, func(c *cluster) mad.PortInfo { return c.port("B", 1) }, func(c *cluster) mad.PortInfo { return c.port("B", 3) }
	stalls := func(c *cluster) string {
		return fmt.Sprint(uplink(c).HOQLife, uplink(c).VLStallCount, leaf(c).HOQLife, leaf(c).VLStallCount)
	}
	errorLimits := func(c *cluster) string { return fmt.Sprint(host(c).PhyErrorLimit, host(c).OverrunErrorLimit) }
	path := func(c *cluster) mad.PathRecord {
		record, err := c.path("H1", "H2", ib.DefaultPKey)
		c.must(err)
		return record
	}
	rate := func(c *cluster) string { return fmt.Sprint(path(c).Rate.Mbps()) }
	for option, test := range map[string]struct {
		partial       func(*cluster) string
		without, with string
	}{
		"head_of_queue_lifetime 9":                 {stalls, "18 7 16 7", "9 7 16 7"},
		"vl_stall_count 2":                         {stalls, "18 7 16 7", "18 2 16 7"},
		"leaf_head_of_queue_lifetime 9":            {stalls, "18 7 16 7", "18 7 9 7"},
		"leaf_vl_stall_count 2":                    {stalls, "18 7 16 7", "18 7 16 2"},
		"local_phy_errors_threshold 3":             {errorLimits, "8 8", "3 8"},
		"overrun_errors_threshold 3":               {errorLimits, "8 8", "8 3"},
		"subnet_timeout 12":                        {func(c *cluster) string { return fmt.Sprint(host(c).SubnetTimeout, path(c).Lifetime) }, "18 18", "12 12"},
		"packet_life_time 12":                      {func(c *cluster) string { return fmt.Sprint(c.node("B").SwitchInfo.LifeTime) }, "18", "12"},
		"sm_sl 3":                                  {func(c *cluster) string { return fmt.Sprint(host(c).MasterSMSL) }, "0", "3"},
		"max_op_vls 2":                             {func(c *cluster) string { return fmt.Sprint(uplink(c).OperationalVLs.Count()) }, "8", "2"},
		"subnet_prefix 0xfec0000000000001":         {func(c *cluster) string { return fmt.Sprint(host(c).Prefix) }, "0xfe80000000000000", "0xfec0000000000001"},
		"max_rate_enum 16":                         {rate, "400000", "100000"},
		"use_original_extended_sa_rates_only TRUE": {rate, "400000", "300000"},
	} {
		for options, want := range map[string]string{"": test.without, option: test.with} {
			simulate(t, strings.ReplaceAll(pair, "]\n", "] # \"peer\" lid 0 4xNDR\n"), sim.Options{}, func(c *cluster) {
				if c.bringUpWith(site{options: options}); test.partial(c) != want {
					t.Errorf("%s, given as %q: got %s, want %s", option, options, test.partial(c), want)
				}
			})
		}
	}
}

func TestARequestIsRepeatedAsTheOptionsSay(t *testing.T) {
	// gets counts the first sweep's questions, but for their repeats, when so many tries are lost.
	gets := func(options string, lost int, apart time.Duration) (n int) {
		simulate(t, pair, sim.Options{}, func(c *cluster) {
			tries := make(chan time.Time, lost)
			c.Intercept(dropIf(func(e *sim.Exchange) bool {
				drop := e.Node == "H2" && len(tries) < lost
				if drop {
					tries <- time.Now()
				}
				return drop
			}))
			m := c.bringUpWith(site{options: options})
			m.stop()
			if n = m.sweeps()[0].Requests.Gets; lost > 1 {
				if first := <-tries; (<-tries).Sub(first) != apart {
					t.Errorf("with %q the tries are not %v apart", options, apart)
				}
			}
		})
		return n
	}
	const other, usual, short = "transaction_timeout 70\ntransaction_retries 1", 200 * time.Millisecond, 70 * time.Millisecond
	if sound := gets("", 0, 0); gets("", 3, usual) != sound || gets("", 4, usual) == sound || gets(other, 1, short) != sound || gets(other, 2, short) == sound {
		t.Error("a request is not given up after its last repeat")
	}
}

func TestMoreRequestsOnTheWireMakeASlowFabricFaster(t *testing.T) {
	const delay = time.Millisecond
	for _, limit := range []int{1, 4} {
		simulate(t, "fattree:2x8", sim.Options{Faults: sim.Faults{Delay: delay}}, func(c *cluster) {
			sweep := c.bringUpWith(site{options: fmt.Sprint("max_wire_smps ", limit)}).sweeps()[0]
			mean := float64(sweep.Requests.Gets+sweep.Requests.Sets) * float64(2*delay) / float64(sweep.Took)
			if mean > float64(limit) || mean < 0.7*float64(limit) {
				t.Errorf("with a limit of %d, %.1f are on the wire", limit, mean)
			}
		})
	}
}

func TestRegistrationsAreRestoredFromTheFileThatIsNamed(t *testing.T) {
	simulate(t, pair, sim.Options{}, func(c *cluster) {
		dumps := t.TempDir()
		m := c.bringUpWith(site{options: "sa_db_dump TRUE\ndump_files_dir " + dumps})
		group := c.join(broadcastGID(ib.DefaultPKey), "H1", "H2")
		pass(time.Minute)
		m.stop()
		for file, want := range map[string]string{rig.File(t, ""): "", dumps + "/opensm-sa.dump": "H2"} {
			m = c.bringUpWith(site{options: "sa_db_file " + file})
			pass(time.Second)
			c.wantMulticast("H1", group, want)
			m.stop()
		}
	})
}
