package web_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"weft/internal/api"
	"weft/internal/config"
	"weft/internal/sim"
	"weft/internal/sm"
	"weft/internal/topofile"
	"weft/test/expect"
)

const longName = "a-storage-server-with-a-name-as-long-as-they-can-get mlx5_0"

// railed has two leaves under two spines. Adapter D has a port on each leaf, and the machine gpu1 an adapter.
func railed(t *testing.T) *topofile.Topology {
	t.Helper()
	topology, err := topofile.Parse("site", strings.NewReader(`
Hca 1 "M"
[1] "L0"[1]

Hca 2 "D"
[1] "L0"[2]
[2] "L1"[2]

Hca 1 "gpu1 mlx5_0"
[1] "L0"[3]

Hca 1 "gpu1 mlx5_1"
[1] "L1"[3]

Hca 1 "`+longName+`"
[1] "L1"[1]

Switch 8 "L0"
[1] "M"[1]
[2] "D"[1]
[3] "gpu1 mlx5_0"[1]
[7] "S0"[1]
[8] "S1"[1]

Switch 8 "L1"
[1] "`+longName+`"[1]
[2] "D"[2]
[3] "gpu1 mlx5_1"[1]
[7] "S0"[2]
[8] "S1"[2]

Switch 8 "S0"
[1] "L0"[7]
[2] "L1"[7]

Switch 8 "S1"
[1] "L0"[8]
[2] "L1"[8]
`))
	expect.NoError(t, err)
	return topology
}

// awaitTidy waits until no number in a table is broken, and nothing is wider than the panel.
func (p *tab) awaitTidy() {
	p.t.Helper()
	p.await(`[...document.querySelectorAll("#view td")].filter((td) => /^\d[\d,. ]*[kMGTPE]?$/.test(td.textContent)).every((td) => {
		const range = document.createRange();
		range.selectNodeContents(td);
		return range.getClientRects().length === 1
	}) && [...document.querySelectorAll(".scroll, nav, header")].every((e) => e.scrollWidth <= e.clientWidth)`)
}

func testAdapters(chromium context.Context, t *testing.T) {
	network := simulate(t, railed(t))
	file := filepath.Join(t.TempDir(), "partitions.conf")
	expect.NoError(t, os.WriteFile(file, []byte("Default=0x7fff:ALL=limited,SELF=full;"), 0o600))
	expect.NoError(t, os.WriteFile(file+".options", []byte("perfmgr TRUE\npartition_config_file "+file), 0o600))
	cfg, _, err := config.Load(file+".options", nil)
	expect.NoError(t, err)
	guest := sim.VPort{Index: 3, GUID: 0xf3, Description: "<b>pod</b>"}
	expect.NoError(t, network.Virtualize(longName, 1, sim.Virtualization{Enabled: true, VPorts: []sim.VPort{guest}}))
	m := manage(t, network, "M", sm.Options{Config: cfg})
	p := open(chromium, t, newProxy(t, m).page())
	p.do(chromedp.EmulateViewport(1024, 560))
	p.awaitText("#state", "Subnet up")
	dual, err := m.Node("D")
	expect.NoError(t, err)
	peer, err := m.Node("gpu1 mlx5_0")
	expect.NoError(t, err)
	second := dual.Ports[1]
	members := []api.Member{{GUID: second.GUID, Membership: "full"}, {GUID: peer.Ports[0].GUID, Membership: "full"}}
	_, err = m.AddToPartition(t.Context(), 0x12, api.PartitionChange{Name: "blue", Members: members})
	expect.NoError(t, err)
	for range 2 {
		expect.NoError(t, m.ReadCounters(t.Context(), "", false))
	}

	p.click(`#modes label:has([value="errors"])`)
	p.awaitText("#legend", "No errors were counted")

	for _, text := range []string{strings.TrimLeft(dual.GUID, "0x"), fmt.Sprint("LID ", second.LID), second.GUID} {
		p.press(kb.Escape)
		p.awaitText("#view", "switches")
		p.search(text + kb.Enter)
		p.awaitText("#view h2", "D")
	}
	p.awaitText(`#view .card[aria-current="true"]`, fmt.Sprintf("Port 2 active Port GUID %s LID %d P_Keys 0x7fff 0x8012", second.GUID, second.LID))
	p.await(`!text('#view .card[data-port="1"]').includes("0x8012")`)
	p.click(`#view .card[data-port="2"] .button`)
	p.await(`document.activeElement.id === "to"`)
	p.press("gpu1" + kb.Enter)
	p.awaitText("#view .verdict", "D:2 to gpu1 mlx5_0:1")
	p.awaitText("#view dl", "0x8012")

	p.visit("host=" + guest.GUID.String())
	p.awaitText(`#view [data-vport="3"]`, "calls itself <b>pod</b>")
	p.awaitTidy()
	p.visit("view=path&from=M&to=" + guest.GUID.String())
	p.awaitText("#view .verdict", "M:1 to vport 3 of")

	p.visit("view=path&from=D:2&to=gpu1+mlx5_1")
	p.awaitText("#view .stop", "Dropped at L1:3")
	p.await(`document.querySelectorAll("#view .rows li").length === 1`)

	p.visit("view=partitions&pkey=0x0012")
	p.awaitText("#view .rows", "D:2 full")

	p.click(`nav [data-view="hosts"]`)
	p.awaitText("#view .rows", "gpu1 2 of 2 active")
	p.awaitTidy()
	p.click(`#view a[href$="` + peer.GUID + `"]`)
	p.await(`/mlx5_0:1 L0:3 .* 0x0012.* mlx5_1:1 L1:3/.test(text("#view table"))`)

	_, err = m.AddJob(t.Context(), api.JobRequest{Name: "train", Hosts: []string{"gpu1", "M"}})
	expect.NoError(t, err)
	p.click(`#view a[href$="0x0012"]`)
	p.click(`nav [data-view="jobs"]`)
	p.click(`#view a[href$="train"]`)
	p.awaitText("#view .rows", "gpu1 train")

	_, err = network.SetCounter("L1", 1, "PortCounters", "PortRcvErrors", 54321)
	expect.NoError(t, err)
	expect.NoError(t, m.ReadCounters(t.Context(), "", false))
	p.search("L1" + kb.Enter)
	p.awaitText("#view table", "54,321")
	p.awaitTidy()
	p.click(`#view table a[href$="%3A1"]`)
	p.awaitText("#view .totals", "54,321")
	p.awaitTidy()

	p.do(chromedp.Reload())
	p.awaitText("#legend", "no errors")
	p.awaitText("#view h2", "Link")
}

// testMembers is on a fabric with long lists, in a small window.
func testMembers(chromium context.Context, t *testing.T) {
	p := open(chromium, t, runDemo(t, load(t, "fattree:2x22,shuffle")))
	p.do(chromedp.EmulateViewport(1024, 560))
	p.awaitText("#state", "Subnet up")
	p.visit("view=partitions&pkey=0x7fff")
	p.await(`/^H0:1 \w+ H1:1 \w+ H2:1 .* H99:1 \w+ and 175 more$/.test(text("#view .rows"))`)
	p.click(`#view [data-key="more"]`)
	p.awaitText("#view .rows", "H241:1")
	p.click(`form[data-view="partitions"] input`)
	p.press("H[7,230]")
	p.await(`/^H7:1 \w+ H230:1 \w+$/.test(text("#view .rows")) && document.activeElement.name === "q"`)

	p.click(`nav [data-view="path"]`)
	p.await(`document.activeElement.id === "from"`)
	p.press("H0" + kb.Enter)
	p.await(`document.activeElement.id === "to"`)
	p.press("H2" + kb.ArrowUp)
	p.await(`((e, r = e?.getBoundingClientRect()) => e?.id === "to-found-19" && e.contains(document.elementFromPoint(r.right - 4, r.bottom - 4)))(
		document.querySelector('#to-found [aria-selected="true"]'))`)
	p.press(kb.Enter)
	p.awaitText("#view", "Reachable")

	p.click(`#view .rows li:nth-child(2) a`)
	p.awaitText("#view h2", "Link")
	p.click(`#view [data-act="pull"]`)
	p.await(`document.activeElement.dataset.act === "plug"`)

	p.search("H241" + kb.Enter)
	p.awaitText("#view h2", "H241")
	p.await(`document.activeElement.id === "view"`)
	for range 5 {
		p.click(`#zoom [value="+"]`)
	}
	p.await(`map.camera.zoom > 4 && (({x}) => x > 0 && x < map.scene.width)(` + hostCell("H241") + `)`)
}
