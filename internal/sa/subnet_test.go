package sa_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"weft/internal/config"
	"weft/internal/fabric"
	"weft/internal/ib"
	"weft/internal/mad"
	"weft/internal/policy/partition"
	"weft/internal/policy/qos"
	"weft/internal/sa"
	"weft/internal/sa/satest"
	"weft/internal/sim"
	"weft/internal/sm"
	"weft/internal/topofile"
	"weft/internal/topofile/shape"
	"weft/internal/transport"
)

// Only the cable between the switches is slow, and it has a small MTU too.
const topology = `
Ca 1 "H0"
[1] "A"[1] # lid 0 lmc 0 "A" lid 0 4xNDR

Ca 2 "H1"
[1] "A"[2] # lid 0 lmc 0 "A" lid 0 4xNDR
[2] "B"[2] # lid 0 lmc 0 "B" lid 0 4xNDR

Ca 1 "H2"
[1] "B"[1] # lid 0 lmc 0 "B" lid 0 4xNDR

Rt 1 "R"
[1] "B"[4] # lid 0 lmc 0 "B" lid 0 4xNDR

Switch 4 "A"
[1] "H0"[1] # "H0" lid 0 4xNDR
[2] "H1"[1] # "H1" lid 0 4xNDR
[3] "B"[3] # "B" lid 0 4xFDR

Switch 4 "B"
[1] "H2"[1] # "H2" lid 0 4xNDR
[2] "H1"[2] # "H1" lid 0 4xNDR
[3] "A"[3] # "A" lid 0 4xFDR
[4] "R"[1] # "R" lid 0 4xNDR
`

// saKey is the default sa_key, and siteKey the one of a subnet with partitions.
const saKey, siteKey = 1, 0x5ec2e7

// setup is how a subnet differs from the default. In its files, $H0 is the GUID of that host's first port.
type setup struct {
	lmc                   ib.LMC
	partitions, qosPolicy string
	hardware              func(*sim.Profile)
	// shape, if set, takes the place of the topology.
	shape string
}

// subnet is what a manager on H0 made of the topology. A test may change the view between queries.
type subnet struct {
	*sa.View
	server *sa.Server
	t      testing.TB
}

// configure applies options to the SA's rules.
func configure(t testing.TB, rules *sa.Rules, options string) {
	t.Helper()
	cfg := config.Config{SA: *rules}
	must(t, cfg.Set(options))
	*rules = cfg.SA
}

func newSubnet(t testing.TB, u setup) subnet {
	t.Helper()
	cfg := config.Default()
	cfg.Policy.LMC, cfg.Policy.Prefix = u.lmc, 0xfec0<<48
	if u.partitions != "" {
		plain := newSubnet(t, setup{})
		cfg.SA.Key = siteKey
		guid := func(host string) string { return plain.port(host, 1).GUID.String() }
		guids := strings.NewReplacer("$H0", guid("H0"), "$H1", guid("H1"), "$H2", guid("H2"))
		var err error
		cfg.Policy.QoS = u.qosPolicy != ""
		cfg.Policy.Partitions, _, err = partition.Parse("partitions", guids.Replace(u.partitions), partition.Options{QoS: cfg.Policy.QoS})
		must(t, err)
		if cfg.Policy.QoS {
			cfg.Policy.QoSPolicy, _, err = qos.Parse("qos", guids.Replace(u.qosPolicy), cfg.Policy.Partitions)
			must(t, err)
		}
	}
	s := subnet{View: bringUp(t, cfg, u), t: t}
	s.server = s.newServer(sa.Options{})
	return s
}

func bringUp(t testing.TB, cfg config.Config, u setup) *sa.View {
	t.Helper()
	parsed, err := topofile.Parse("test", strings.NewReader(topology))
	if u.shape != "" {
		parsed, err = shape.Generate(u.shape)
	}
	must(t, err)
	network, err := sim.New(parsed, sim.Options{Customize: func(p *sim.Profile) {
		if p.ID == "B" {
			p.Ports[3].MTUCap = ib.MTU1024
		}
		if u.hardware != nil {
			u.hardware(p)
		}
	}})
	must(t, err)
	defer network.Close()
	port, err := network.Attach("", 0, transport.Manager)
	must(t, err)
	m := sm.New(sm.Options{Port: port, Config: cfg, Once: true, Log: slog.New(slog.DiscardHandler)})
	must(t, m.Run(context.Background()))
	return m.View()
}

func (s subnet) newServer(options sa.Options) *sa.Server {
	options.Self = func() mad.SMInfo { return mad.SMInfo{GUID: s.Port(s.Local).GUID, Key: 7, Priority: 3} }
	options.Reports = transport.NewMux(nil).NewRequester(config.Default().Limits)
	server := sa.NewServer(options)
	server.Publish(s.View)
	return server
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s subnet) id(node string, num ib.PortNum) fabric.PortID {
	for id, p := range s.AllPorts() {
		if s.NodeOf(id).Description.String() == node && p.Num == num {
			return id
		}
	}
	s.t.Fatalf("there is no %s port %d", node, num)
	return fabric.NoPort
}

func (s subnet) port(node string, num ib.PortNum) *fabric.Port { return s.Port(s.id(node, num)) }

// lid is that of a switch, or of a host's first port.
func (s subnet) lid(node string) ib.LID { return s.Port(s.EndOf(s.id(node, 1))).Info.LID }

func (s subnet) gid(host string) ib.GID { return ib.MakeGID(s.Policy.Prefix, s.port(host, 1).GUID) }

// name is the node that has a LID, with the number of any port but the first.
func (s subnet) name(lid ib.LID) string {
	id := s.ByLID(lid)
	if num := s.Port(id).Num; num > 1 {
		return fmt.Sprintf("%v/%d", &s.NodeOf(id).Description, num)
	}
	return s.NodeOf(id).Description.String()
}

func (s subnet) from(host string) *satest.Client { return satest.Direct(s.server.Answer, s.lid(host)) }

func ask[R any, P satest.Record[R]](t testing.TB, c *satest.Client, query R, mask mad.ComponentMask) []R {
	t.Helper()
	records, err := satest.GetTable[R, P](c, query, mask)
	must(t, err)
	return records
}

// table asks from H2.
func table[R any, P satest.Record[R]](s subnet, query R, mask mad.ComponentMask) []R {
	s.t.Helper()
	return ask[R, P](s.t, s.from("H2"), query, mask)
}

// list shows each record, in order of the text.
func list[R any](records []R, show func(R) string) string {
	var shown []string
	for _, r := range records {
		shown = append(shown, show(r))
	}
	slices.Sort(shown)
	return strings.Join(shown, " ")
}

func expect[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\ngot  %+v\nwant %+v", what, got, want)
	}
}
