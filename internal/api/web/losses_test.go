package web_test

import (
	"context"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"weft/internal/api"
	"weft/internal/config"
	"weft/internal/sm"
	"weft/test/expect"
)

func testLosses(chromium context.Context, t *testing.T) {
	network := simulate(t, load(t, "fattree:2x8"))
	m := manage(t, network, "H0", sm.Options{Config: config.Default()})
	_, err := m.Manager.Sweep(t.Context(), false)
	expect.NoError(t, err)
	_, err = m.SetPort(t.Context(), api.PortRequest{Name: "H5:1", Action: api.Disable, Reason: "<b>ticket 7</b>"})
	expect.NoError(t, err)
	expect.NoError(t, network.Unlink("L7", 0))
	expect.NoError(t, network.Unlink("S1", 3))
	_, err = m.Sweep(t.Context(), false)
	expect.NoError(t, err)

	// The page has never seen what is missing.
	p := open(chromium, t, newProxy(t, m).page())
	p.awaitText("#chips", "1 switch missing 1 cable down 4 hosts missing 1 port disabled")
	p.awaitText("#state", "alarm")
	p.awaitText("#view", "<b>ticket 7</b>")
	p.awaitText("#legend", "disabled 1")
	p.await(`map.fabric.boxes.size === 12 && map.layout.tiers.join() === "8,4"`)
	p.awaitPixel(hostCell("H30"), downColour)
	p.clickAt(box("L7"))
	p.awaitText("#view .blocks", "Missing since")
	p.search("H30" + kb.Enter)
	p.awaitText("#view h2", "H30")

	p.click(`#chips a[href$="doctor"]`)
	p.awaitText("#view .finding", "L7")
	p.awaitText("#view .finding", "Check its power")
	p.awaitText("#view dl", "firmware")
	p.click(`#view .finding [aria-expanded]`)
	p.awaitText("#view .finding .rows .rows", "H30")

	p.click(`nav [data-view="history"]`)
	p.awaitText("#view .events", "this manager is master")
	p.click(`[name="warnings"]`)
	p.await(`text("#view .events").includes("L7") && !text("#view .events").includes("this manager is master")`)
	p.click(`[name="of"]`)
	p.press("L2")
	p.await(`text("#view .events").includes("L2") && !text("#view .events").includes("L7")`)
	p.click(`[name="since"]`)
	p.mayLog = failedRequest
	p.press("7d")
	p.awaitText("#view .rows", "1 loss")
	p.press("x")
	p.awaitText("#view .alarm", "expected an age")
}
