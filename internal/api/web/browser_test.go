package web_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"weft/test/rig"
)

// tab is one page in Chromium. At its end, the test fails if it logged anything or asked for anything from elsewhere.
type tab struct {
	t   *testing.T
	ctx context.Context
	// mayLog is the start of the messages that are expected, if any are. Chromium logs each request that fails.
	mayLog string
}

// browser starts Chromium, for open.
func browser(t *testing.T) context.Context {
	t.Helper()
	rig.Need(t, "chromium")
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath("chromium"), chromedp.DisableGPU, chromedp.WindowSize(1400, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatal(err)
	}
	return ctx
}

func open(browser context.Context, t *testing.T, url string) *tab {
	t.Helper()
	ctx, stop := chromedp.NewContext(browser)
	p := &tab{t: t, ctx: ctx}
	console, requests := chromedp.Console(ctx), chromedp.Events(ctx, network.RequestWillBeSent)
	var watchers sync.WaitGroup
	var logged, asked []string
	watchers.Go(func() {
		for message, err := range console {
			if err != nil {
				return
			}
			logged = append(logged, message.Text)
		}
	})
	watchers.Go(func() {
		for sent, err := range requests {
			if err != nil {
				return
			}
			asked = append(asked, sent.Request.URL)
		}
	})
	t.Cleanup(func() {
		stop()
		watchers.Wait()
		p.judge(url, logged, asked)
	})
	p.do(chromedp.Navigate(url))
	return p
}

func (p *tab) judge(url string, logged, asked []string) {
	for _, text := range logged {
		if p.mayLog == "" || !strings.HasPrefix(text, p.mayLog) {
			p.t.Errorf("the console says: %s", text)
		}
	}
	if len(asked) == 0 {
		p.t.Error("no request was seen")
	}
	for _, other := range asked {
		if !strings.HasPrefix(other, url) {
			p.t.Errorf("the page at %s asked for %s", url, other)
		}
	}
}

const patience = 30 * time.Second

func (p *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		p.t.Fatal(err)
	}
}

// eval is the value of an expression, in which map is the page's map, and text(selector) what an element shows.
func eval[T any](p *tab, expression string) T {
	p.t.Helper()
	script := fmt.Sprintf(`import("./static/main.js").then(({map}) => {
		const text = (selector) => document.querySelector(selector)?.innerText.replace(/\s+/g, " ") ?? "";
		return %s})`, expression)
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	if err != nil {
		p.t.Fatalf("%s: %v", expression, err)
	}
	return value
}

func (p *tab) await(condition string) {
	p.t.Helper()
	for end := time.Now().Add(patience); !eval[bool](p, "Boolean("+condition+")"); time.Sleep(30 * time.Millisecond) {
		if time.Now().After(end) {
			p.t.Fatalf("never true: %s\nThe page says:\n%s", condition, eval[string](p, `text("body")`))
		}
	}
}

func (p *tab) awaitText(selector, want string) {
	p.t.Helper()
	p.await(fmt.Sprintf("text(%q).includes(%q)", selector, want))
}

// clickAt clicks the point of the map that an expression gives.
func (p *tab) clickAt(point string) {
	p.t.Helper()
	at := eval[[]float64](p, fmt.Sprintf(`((p, r) => [r.x + p.x, r.y + p.y])(%s, map.canvas.getBoundingClientRect())`, point))
	p.do(chromedp.MouseClickXY(at[0], at[1]))
}

func (p *tab) click(selector string) {
	p.t.Helper()
	p.await(fmt.Sprintf("document.querySelector(%q)", selector))
	at := eval[[]float64](p, fmt.Sprintf(`((e) => {
		e.scrollIntoView({block: "nearest"});
		const r = e.getClientRects()[0];
		return [r.x + r.width / 2, r.y + r.height / 2]})(document.querySelector(%q))`, selector))
	p.do(chromedp.MouseClickXY(at[0], at[1]))
}

func (p *tab) press(keys string) {
	p.t.Helper()
	p.do(chromedp.KeyEvent(keys))
}

// search goes to the search box by its key. chromedp types the slash even though the page has taken it.
func (p *tab) search(text string) {
	p.t.Helper()
	p.press("/" + kb.Backspace + text)
}

// awaitPixel waits for the map to have a colour, as "R,G,B", at a point.
func (p *tab) awaitPixel(point, colour string) {
	p.t.Helper()
	p.await(fmt.Sprintf(`((p) => {
		const copy = new OffscreenCanvas(1, 1).getContext("2d");
		copy.drawImage(map.canvas, -Math.floor(p.x), -Math.floor(p.y));
		return copy.getImageData(0, 0, 1, 1).data.slice(0, 3).join()})(%s) === %q`, point, colour))
}

// visit follows a link within the page.
func (p *tab) visit(fragment string) {
	p.t.Helper()
	eval[string](p, fmt.Sprintf("location.hash = %q", fragment))
}
