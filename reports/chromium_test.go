package reports_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"
)

// browser drives one tab of a headless Chromium by the DevTools protocol, over pipes.
type browser struct {
	t       *testing.T
	in, out *os.File
	replies *bufio.Reader
	id      int
	session string
	loaded  bool
	// requests holds the address of all that the tab asked for since visit, and problems its errors.
	requests, problems []string
}

// All tests share one browser, since its start takes longer than any of them.
var (
	chromium     *browser
	stopChromium = func() {}
)

func TestMain(m *testing.M) {
	code := m.Run()
	stopChromium()
	os.Exit(code)
}

// browse gives a test the tab, on a laptop's screen in the light.
func browse(t *testing.T) *browser {
	t.Helper()
	if chromium == nil {
		chromium = startBrowser(t)
	}
	b := chromium
	b.t = t
	check(t, b.out.SetReadDeadline(time.Now().Add(5*time.Minute)))
	b.resize(1366, 660)
	b.emulate("screen", "light")
	return b
}

func startBrowser(t *testing.T) *browser {
	program, err := exec.LookPath("chromium")
	if err != nil {
		missing(t, "chromium is not on PATH")
	}
	// The path of Chromium's socket may not be as long as a test's name would make it.
	dir, err := os.MkdirTemp("", "chromium")
	check(t, err)
	cmd := exec.Command(program, "--headless", "--remote-debugging-pipe", "--user-data-dir="+dir,
		"--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	theirIn, in, err := os.Pipe()
	check(t, err)
	out, theirOut, err := os.Pipe()
	check(t, err)
	cmd.ExtraFiles = []*os.File{theirIn, theirOut}
	cmd.Env = append(os.Environ(), "TMPDIR="+dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	check(t, cmd.Start())
	_, _ = theirIn.Close(), theirOut.Close()
	stopChromium = func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_, _ = cmd.Wait(), os.RemoveAll(dir)
	}
	check(t, out.SetReadDeadline(time.Now().Add(2*time.Minute)))

	b := &browser{t: t, in: in, out: out, replies: bufio.NewReader(out)}
	target := b.call("Target.createTarget", `{"url":"about:blank"}`).TargetID
	b.session = b.call("Target.attachToTarget", fmt.Sprintf(`{"targetId":%q,"flatten":true}`, target)).SessionID
	for _, domain := range []string{"Network", "Page", "Runtime", "Log"} {
		b.call(domain+".enable", "{}")
	}
	return b
}

type reply struct {
	TargetID, SessionID string
	Result              struct{ Value string }
	ExceptionDetails    json.RawMessage
	Data                []byte
}

func (b *browser) call(method, params string) reply {
	b.t.Helper()
	b.id++
	_, err := fmt.Fprintf(b.in, `{"id":%d,"sessionId":%q,"method":%q,"params":%s}`+"\x00", b.id, b.session, method, params)
	check(b.t, err)
	for {
		if id, r := b.receive(); id == b.id {
			return r
		}
	}
}

func (b *browser) receive() (int, reply) {
	b.t.Helper()
	raw, err := b.replies.ReadBytes(0)
	check(b.t, err)
	var m struct {
		ID     int
		Method string
		Params struct{ Request struct{ URL string } }
		Result reply
		Error  json.RawMessage
	}
	check(b.t, json.Unmarshal(raw[:len(raw)-1], &m))
	if m.Error != nil || m.Result.ExceptionDetails != nil {
		b.t.Fatalf("%s\nThe page's errors: %s", raw, b.problems)
	}
	switch m.Method {
	case "Network.requestWillBeSent":
		b.requests = append(b.requests, m.Params.Request.URL)
	case "Runtime.exceptionThrown", "Log.entryAdded":
		b.problems = append(b.problems, string(raw))
	case "Page.loadEventFired":
		b.loaded = len(b.requests) > 0
	}
	return m.ID, m.Result
}

func (b *browser) visit(url string) {
	b.t.Helper()
	b.requests, b.problems, b.loaded = nil, nil, false
	b.call("Page.navigate", fmt.Sprintf(`{"url":%q}`, url))
	b.awaitLoad()
}

func (b *browser) awaitLoad() {
	for !b.loaded {
		b.receive()
	}
	b.loaded = false
}

// eval returns the value of a JavaScript expression, or of its promise. It works on a page whose own script is blocked.
func (b *browser) eval(expression string) string {
	b.t.Helper()
	quoted, err := json.Marshal("((v) => v instanceof Promise ? v.then(String) : String(v))(" + expression + ")")
	check(b.t, err)
	return b.call("Runtime.evaluate", fmt.Sprintf(`{"expression":%s,"awaitPromise":true}`, quoted)).Result.Value
}

// text is what a reader sees of the elements, a line for each.
func (b *browser) text(selector string) string {
	b.t.Helper()
	return b.eval(fmt.Sprintf(`[...document.querySelectorAll(%q)].filter((e) => e.checkVisibility())
		.map((e) => e.innerText.replace(/\s+/g, " ").trim()).join("\n")`, selector))
}

// click uses the mouse on the middle of an element, so that whatever covers it gets the click.
func (b *browser) click(selector string) {
	b.t.Helper()
	at := b.eval(fmt.Sprintf(`((e) => {
		e.scrollIntoView({block: "nearest", inline: "nearest"});
		const box = e.getClientRects()[0];
		return '"x":' + (box.x + box.width / 2) + ',"y":' + (box.y + box.height / 2);
	})(document.querySelector(%q))`, selector))
	for _, event := range []string{`"mousePressed","buttons":1`, `"mouseReleased"`} {
		b.call("Input.dispatchMouseEvent", fmt.Sprintf(`{"type":%s,%s,"button":"left","clickCount":1}`, event, at))
	}
}

func (b *browser) press(key string) {
	b.t.Helper()
	code := map[string]int{"Tab": 9, "Enter": 13, "Escape": 27, "End": 35, "Home": 36}[key]
	for _, event := range []string{"keyDown", "keyUp"} {
		b.call("Input.dispatchKeyEvent", fmt.Sprintf(`{"type":%q,"key":%q,"windowsVirtualKeyCode":%d}`, event, key, code))
	}
}

func (b *browser) resize(width, height int) {
	b.call("Emulation.setDeviceMetricsOverride", fmt.Sprintf(`{"width":%d,"height":%d,"deviceScaleFactor":1,"mobile":false}`, width, height))
}

func (b *browser) emulate(media, scheme string) {
	b.call("Emulation.setEmulatedMedia", fmt.Sprintf(`{"media":%q,"features":[{"name":"prefers-color-scheme","value":%q}]}`, media, scheme))
}
