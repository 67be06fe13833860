package web_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"weft/test/expect"
	"weft/test/rig"
)

// firefoxPrefs keep it on loopback. Marionette turns off much else by itself.
const firefoxPrefs = `
user_pref("marionette.port", 0);
user_pref("network.dns.disabled", true);
user_pref("network.proxy.type", 0);
user_pref("network.trr.mode", 5);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("services.settings.server", "data:,#remote-settings-dummy/v1");
user_pref("app.update.disabledForTesting", true);
user_pref("app.normandy.enabled", false);
user_pref("extensions.update.enabled", false);
user_pref("extensions.systemAddon.update.enabled", false);
user_pref("media.gmp-manager.updateEnabled", false);
user_pref("toolkit.telemetry.enabled", false);
user_pref("datareporting.healthreport.uploadEnabled", false);
user_pref("datareporting.policy.dataSubmissionEnabled", false);
user_pref("datareporting.usage.uploadEnabled", false);
user_pref("browser.region.network.url", "");
user_pref("browser.safebrowsing.update.enabled", false);
user_pref("browser.newtabpage.enabled", false);
user_pref("browser.newtab.preload", false);
user_pref("dom.push.connection.enabled", false);
user_pref("dom.ipc.processPrelaunch.enabled", false);
`

// firefox speaks Marionette, in which a message is its length, a colon and JSON.
type firefox struct {
	t    *testing.T
	conn net.Conn
	in   *bufio.Reader
}

func startFirefox(t *testing.T) *firefox {
	t.Helper()
	rig.Need(t, "firefox-esr")
	profile := t.TempDir()
	expect.NoError(t, os.WriteFile(filepath.Join(profile, "user.js"), []byte(firefoxPrefs), 0o600))
	cmd := exec.Command("firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", profile, "about:blank")
	cmd.Env = append(os.Environ(), "HOME="+profile, "MOZ_DISABLE_NONLOCAL_CONNECTIONS=1", "MOZ_CRASHREPORTER_DISABLE=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	expect.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // It may have ended.
		_ = cmd.Wait()
	})
	var port []byte
	for end := time.Now().Add(4 * patience); len(port) == 0; time.Sleep(50 * time.Millisecond) {
		if port, _ = os.ReadFile(filepath.Join(profile, "MarionetteActivePort")); time.Now().After(end) {
			t.Fatal("Firefox has not opened its port")
		}
	}
	conn, err := net.Dial("tcp", "127.0.0.1:"+strings.TrimSpace(string(port)))
	expect.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	f := &firefox{t, conn, bufio.NewReader(conn)}
	f.receive()
	f.send("NewSession", map[string]any{"timeouts": map[string]any{"implicit": patience.Milliseconds()}}, nil)
	return f
}

func (f *firefox) receive() []byte {
	f.t.Helper()
	expect.NoError(f.t, f.conn.SetDeadline(time.Now().Add(4*patience)))
	var size int
	_, err := fmt.Fscanf(f.in, "%d:", &size)
	expect.NoError(f.t, err)
	message := make([]byte, size)
	_, err = io.ReadFull(f.in, message)
	expect.NoError(f.t, err)
	return message
}

func (f *firefox) send(command string, parameters map[string]any, value any) {
	f.t.Helper()
	message, err := json.Marshal([]any{0, 1, "WebDriver:" + command, parameters})
	expect.NoError(f.t, err)
	_, err = fmt.Fprintf(f.conn, "%d:%s", len(message), message)
	expect.NoError(f.t, err)
	var refusal struct{ Message string }
	expect.NoError(f.t, json.Unmarshal(f.receive(), &[]any{nil, nil, &refusal, &struct{ Value any }{value}}))
	if refusal.Message != "" {
		f.t.Fatalf("%s %v: %s", command, parameters, refusal.Message)
	}
}

// on sends a command for an element, once there is one.
func (f *firefox) on(selector, command, text string) {
	f.t.Helper()
	var found map[string]string
	f.send("FindElement", map[string]any{"using": "css selector", "value": selector}, &found)
	for _, id := range found {
		f.send(command, map[string]any{"id": id, "text": text}, nil)
	}
}

func (f *firefox) click(selector string) { f.t.Helper(); f.on(selector, "ElementClick", "") }

// enter types some text, and Enter.
func (f *firefox) enter(selector, text string) {
	f.t.Helper()
	f.on(selector, "ElementSendKeys", text+"\ue007")
}

func (f *firefox) await(expression, want string) {
	f.t.Helper()
	var got string
	for end := time.Now().Add(patience); !strings.Contains(got, want); time.Sleep(50 * time.Millisecond) {
		if f.send("ExecuteScript", map[string]any{"script": "return String(" + expression + ")"}, &got); time.Now().After(end) {
			f.t.Fatalf("%s is %q, without %q", expression, got, want)
		}
	}
}

func (f *firefox) awaitText(selector, want string) {
	f.t.Helper()
	f.await(fmt.Sprintf(`document.querySelector(%q)?.innerText.replace(/\s+/g, " ")`, selector), want)
}

func TestFirefox(t *testing.T) {
	f := startFirefox(t)
	f.send("Navigate", map[string]any{"url": runDemo(t, load(t, "fattree:2x4"))}, nil)
	f.awaitText("#state", "Subnet up")
	f.enter("#search", "h5")
	f.awaitText("#view h2", "H5")
	f.await(`((c) => c.getContext("2d").getImageData(0, 0, c.width, c.height).data.join().includes("`+focusColour+`"))(document.getElementById("map"))`, "true")
	f.click("#view .card .button")
	f.await("document.activeElement.id", "to")
	f.enter("#to", "H2")
	f.awaitText("#view", "Reachable in 4 hops")
	f.click("#view .rows li:nth-child(2) button")
	f.awaitText("#chips", "1 cable down")
	for view, want := range map[string]string{"doctor": "warning", "history": "is down", "hosts": "8 hosts", "jobs": "No job", "partitions": "0x7fff"} {
		f.click(`nav [data-view="` + view + `"]`)
		f.await(`document.body.dataset.view + ": " + /`+want+`/i.test(document.getElementById("view").innerText)`, view+": true")
	}
	f.click(`#modes label:has([value="errors"])`)
	f.send("Refresh", map[string]any{}, nil)
	f.awaitText("#legend", "no errors")
}
