package web_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"weft/internal/config"
	"weft/internal/sm"
)

const (
	failedRequest = "Failed to load resource"
	focusColour   = "95,240,224"
	downColour    = "255,107,107"
)

func TestPage(t *testing.T) {
	chromium := browser(t)
	for name, test := range map[string]func(context.Context, *testing.T){
		"map": testMap, "path": testPath, "layouts": testLayouts, "hostile": testHostile, "standby": testStandby, "numbers": testNumbers,
		"ports": testPorts, "tabs": testTabs, "header": testHeader, "adapters": testAdapters, "members": testMembers, "losses": testLosses,
		"adaptive": testAdaptive,
	} {
		t.Run(name, func(t *testing.T) { test(chromium, t) })
	}
}

func box(name string) string {
	return fmt.Sprintf(`[...map.scene.shapes].find(([box]) => box.name === %q)[1]`, name)
}

func hostCell(name string) string {
	return fmt.Sprintf(`map.scene.cell(map.fabric.cables.find((cable) => cable.host?.name === %q))`, name)
}

func testMap(chromium context.Context, t *testing.T) {
	p := open(chromium, t, runDemo(t, load(t, "fattree:3x4")))
	p.awaitText("#state", "Subnet up")
	p.awaitText("#legend", "active 48")
	p.awaitPixel(hostCell("H5"), "95,143,208")

	p.clickAt(box("P1L0"))
	p.awaitText("#view h2", "P1L0")
	p.awaitText("#view table", "H5:1")
	p.awaitPixel(hostCell("H5"), focusColour)

	p.search("h1")
	p.awaitText("#search-found", "H15")
	p.press(kb.ArrowDown + kb.Enter)
	p.awaitText("#view h2", "H10")
	p.awaitText("#view .totals", "PortXmitData")
	p.search("nothing")
	p.awaitText("#search-found", "No node matches")
	p.press(kb.Escape + kb.Escape + kb.Escape)
	p.awaitText("#view", "switches")

	guid := eval[string](p, `fetch("api/v1/nodes/H9").then((r) => r.json()).then((node) => node.ports[0].guid)`)
	change := fmt.Sprintf(`{"name": "blue", "members": [{"guid": %q, "membership": "full"}]}`, guid)
	p.click(`nav [data-view="partitions"]`)
	eval[bool](p, fmt.Sprintf(`fetch("api/v1/partitions/0x12/members", {method: "POST", headers: {"Content-Type": "application/json"}, body: %q}).then((r) => r.ok)`, change))
	p.awaitText("#view table", "blue")
	p.click(`#view a[href$="0x0012"]`)
	p.awaitText("#view .rows", "H9:1 full")
	p.awaitPixel(hostCell("H9"), focusColour)

	p.click(`#modes label:has([value="load"])`)
	p.await(`/25–50% [1-9]/.test(text("#legend"))`)

	p.clickAt("({x: 5, y: 80})")
	p.press("+" + kb.ArrowRight)
	p.await("map.camera.zoom === 1.5 && map.camera.x > 0.5")
	p.press("0")
	p.await("map.camera.zoom === 1 && map.camera.x === 0.5")
}

func testPath(chromium context.Context, t *testing.T) {
	p := open(chromium, t, runDemo(t, load(t, "fattree:3x4")))
	p.mayLog = failedRequest
	p.awaitText("#state", "Subnet up")
	p.click(`nav [data-view="path"]`)
	p.await(`document.activeElement.id === "from"`)
	p.press("H2" + kb.Enter)
	p.clickAt(hostCell("H13"))
	p.awaitText("#view", "Reachable in 6 hops")
	p.awaitText("#view dl", "200 Gb/s")
	p.awaitPixel(hostCell("H13"), focusColour)

	const third = "#view .rows li:nth-child(3)"
	const places = `JSON.stringify([map.camera, [...map.layout.spots]])`
	p.click(`#zoom [value="+"]`)
	before, hop := eval[string](p, places), eval[string](p, `text("`+third+` a")`)
	p.click(third + " button")
	p.await(fmt.Sprintf(`text("#view").includes("Reachable") && !text("#view").includes(%q)`, hop))
	p.awaitText("#legend", "down 1")
	p.awaitText("#chips", "1 cable down")
	p.await(`document.querySelector('#events [data-kind="link-down"]') && text("#toast")`)
	if after := eval[string](p, places); after != before {
		t.Errorf("the map moved from %s to %s", before, after)
	}
	p.click(`#view [data-act="plug"]`)
	p.awaitText("#legend", "down 0")

	p.click(`#zoom [value="0"]`)
	p.click("#view .rows li:nth-child(6) button")
	p.awaitText("#legend", "down 1")
	p.await(`document.querySelector("#view .alarm") && !text("#view").includes("Reachable")`)
	p.awaitPixel(`(({x, y}) => ({x: x + 5, y}))(`+hostCell("H13")+`)`, downColour)
	p.click(`#view [data-act="plug"]`)
	p.awaitText("#view", "Reachable in 6 hops")
}

func testLayouts(chromium context.Context, t *testing.T) {
	for spec, want := range map[string][]int{
		"fattree:3x4,shuffle":   {8, 8, 4},
		"fattree:2x6,absent=70": {6, 3},
		"dragonfly+:3x2":        {6, 6},
		"torus:4x5x1":           {},
		"random:20x4":           {},
	} {
		t.Run(spec, func(t *testing.T) {
			topology := load(t, spec)
			p := open(chromium, t, runDemo(t, topology))
			p.awaitText("#state", "Subnet up")
			if got := eval[[]int](p, "map.layout.tiers"); !slices.Equal(got, want) {
				t.Errorf("tiers of %v, want %v", got, want)
			}
			p.await(`map.scene.shapes.size > 0 && [...map.scene.shapes].every(([box, shape]) => map.scene.hit(shape, []).box === box)`)
		})
	}
}

func testHostile(chromium context.Context, t *testing.T) {
	const host, leaf = `<img src=x onerror="console.log(1)"> &amp; ../#?%2`, `</a><script>console.log(2)</script>`
	topology := load(t, "fattree:2x4")
	for i := range topology.Nodes {
		node := &topology.Nodes[i]
		node.Description = strings.NewReplacer("H3", host, "L1", leaf, "H7", "Aggregation Node").Replace(node.Description)
	}
	p := open(chromium, t, runDemo(t, topology))
	p.awaitText("#state", "Subnet up")
	p.awaitText("#legend", "active 15")
	p.awaitText(".tiles", "15 links")
	p.search("<img")
	p.awaitText("#search-found", host)
	p.press(kb.Enter)
	p.awaitText("#view h2", host)
	p.awaitText("#view .card", leaf)
	p.click("#view .card .button")
	p.await(`document.activeElement.id === "to"`)
	p.press("H0" + kb.Enter)
	p.awaitText("#view .rows", host)
	p.click("#view .rows li:nth-child(2) button")
	p.awaitText("#events", leaf)
	p.clickAt(box(leaf))
	p.awaitText("#view h2", leaf)
	if got := eval[int](p, `document.querySelectorAll("img, script").length`); got != 2 {
		t.Errorf("%d images and scripts, want only the logo and the page's own", got)
	}
	if !eval[bool](p, `(() => { try { document.body.innerHTML = "x" } catch { return true } return false })()`) {
		t.Error("the policy lets text become markup")
	}
	p.mayLog = "This document requires 'TrustedHTML'"
}

func testNumbers(chromium context.Context, t *testing.T) {
	topology := load(t, "fattree:2x4")
	for i := range topology.Nodes {
		node := &topology.Nodes[i]
		node.Description = strings.NewReplacer("H2", "12", "H3", "lid:8").Replace(node.Description)
	}
	p := open(chromium, t, runDemo(t, topology))
	p.awaitText("#state", "Subnet up")
	p.awaitText("#legend", "active 16")
	p.search("lid:8")
	p.press(kb.Enter)
	p.awaitText("#view h2", "H1")
	p.click(`nav [data-view="path"]`)
	p.await(`document.activeElement.id === "from"`)
	p.clickAt(hostCell("12"))
	p.clickAt(hostCell("lid:8"))
	p.awaitText("#view", "Reachable in 2 hops, LID 9 to LID 10")
}

func testStandby(chromium context.Context, t *testing.T) {
	network := simulate(t, load(t, "fattree:2x4"))
	preferred := config.Default()
	preferred.Priority, preferred.Perf.On = 9, false
	master, standby := manage(t, network, "H0", sm.Options{Config: preferred}), manage(t, network, "H7", sm.Options{Config: config.Default()})
	site := newProxy(t, standby)
	p := open(chromium, t, site.page())
	p.mayLog = failedRequest
	p.awaitText("#notice", "H0:1 is the master")
	p.awaitText("#state", "Standby, fabric not seen")
	p.awaitText("#view", "Not known: this manager does not see the fabric")

	site.switchTo(http.NotFoundHandler())
	p.awaitText("#notice", "Connection lost")

	site.switchTo(master)
	p.awaitText("#state", "Subnet up")
	p.await(`document.getElementById("notice").hidden && map.fabric.boxes.size === 6`)
	p.click(`#modes label:has([value="load"])`)
	p.awaitText("#legend", "reads no counters")
	p.clickAt(`map.scene.middle(map.fabric.cables.find((cable) => cable.to))`)
	p.awaitText("#view h2", "Link")
	if eval[bool](p, `document.querySelector("[data-act]") !== null`) {
		t.Error("a manager that is no demo offers to pull a cable")
	}
}
