package sm_test

import (
	"bytes"
	"compress/flate"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"weft/internal/fault"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/replica"
	"weft/internal/sa/satest"
	"weft/internal/sim"
)

func keyed(options string) site {
	return site{options: options, partitions: "Default=0x7fff: ALL=full;"}
}

// The election cannot judge the key of a manager that is silent, so the exchange has to.
func TestASilentManagerWithoutTheSMKeyGetsNoCopy(t *testing.T) {
	simulateDuo(t, pair, keyed("sm_key 7"), func(d *duo) {
		var silent atomic.Bool
		d.second.stop()
		var requests atomic.Int64
		d.lose = func(p *mad.SMP) bool {
			requests.Add(1)
			return silent.Load() && p.Attr == mad.AttrSMInfo && p.Method == mad.MethodGet && !replica.IsRequest(p.Modifier)
		}
		d.store = d.folders["H3"]
		d.second = d.startOn("H3", false)
		pass(10 * time.Second)
		d.add(d.first, 0x10, "H1")
		silent.Store(true)
		// It goes on trusting the master, whatever key that has.
		d.reload(d.second, keyed("sm_key 0"))
		pass(time.Minute)
		d.add(d.first, 0x11, "H1")
		requests.Store(0)
		if pass(5 * time.Second); requests.Load() > 1000 {
			t.Errorf("the standby got %d SMPs in 5 s", requests.Load())
		}
		if got := d.second.Intent().Partitions; len(got) != 1 {
			t.Errorf("the standby has %v", got)
		}
	})
}

func TestSecretsAreWithdrawnBeforeTheDefaultSMKeyLetsAnyoneIn(t *testing.T) {
	simulateDuo(t, pair, keyed("sm_key 7"), func(d *duo) {
		service := mad.ServiceRecord{ServiceID: 7, GID: d.gid("H2"), PKey: ib.DefaultPKey, Lease: ^uint32(0), Key: [16]byte{0xca, 0xfe, 0xf0, 0x0d}}
		_, err := satest.Set(d.client("H2"), service, mad.ServiceID|mad.ServiceGID|mad.ServicePKey|mad.ServiceKey)
		d.must(err)
		var mu sync.Mutex
		var fetched []byte
		d.alter = func(p *mad.SMP) {
			mu.Lock()
			defer mu.Unlock()
			if p.Attr == mad.AttrSMInfo && replica.IsRequest(p.Modifier) {
				fetched = append(fetched, p.Data[:]...)
			}
		}
		d.config.Election.Key, d.config.Priority, d.store = 0, 0, &memoryStore{}
		d.startOn("H1", false)
		pass(time.Minute)
		// A slow device makes the sweep as long as on a large fabric.
		d.Intercept(func(e sim.Exchange) sim.Verdict {
			if isSet(&e, "H2", mad.AttrPKeyTable) {
				return sim.DropReply
			}
			return sim.Deliver
		})
		d.reload(d.first, site{options: "sm_key 0\nsm_priority 5", partitions: "Default=0x7fff: ALL=full;\nnew=0x10: <H2>;"})
		pass(10 * time.Second)
		mu.Lock()
		defer mu.Unlock()
		var all []byte
		for at := 0; at < len(fetched); at += mad.SMPDataSize {
			text, _ := io.ReadAll(flate.NewReader(bytes.NewReader(fetched[at:])))
			all = append(all, text...)
		}
		if !bytes.Contains(all, []byte("routing_engine")) || bytes.Contains(all, []byte("cafef00d")) {
			t.Errorf("the new standby has fetched %.2000q", all)
		}
	})
}

// A weak key can be guessed from its checksum.
func TestNoChecksumOfAKeyIsLogged(t *testing.T) {
	simulateDuo(t, pair, keyed("sm_key 7\nsa_key 5"), func(d *duo) {
		d.reload(d.first, keyed("sm_priority 5\nsm_key 7\nsa_key 6"))
		pass(5 * time.Second)
		d.first.wantLoggedOnce(fault.PolicyDiffers, "in sa_key, so")
		if log := d.first.logText() + d.second.logText(); strings.Contains(log, "checksum") {
			t.Error(log)
		}
	})
}
