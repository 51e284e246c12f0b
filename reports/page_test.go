package reports_test

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/reports/internal/plain"
)

// openPage opens the page of a result folder, and requires in the end that it had no error and asked for nothing.
func openPage(t *testing.T, dir string, first int) *browser {
	t.Helper()
	b, address := browse(t), "file://"+filepath.Join(dir, "report.html")
	b.visit(address)
	b.await(first)
	t.Cleanup(func() {
		requests := slices.DeleteFunc(b.requests, func(r string) bool { return strings.HasPrefix(r, "data:") })
		equal(t, strings.Join(requests, " "), address)
		equal(t, strings.Join(b.problems, "\n"), "")
	})
	return b
}

// await returns once the page has drawn a run.
func (b *browser) await(run int) {
	b.t.Helper()
	b.eval(fmt.Sprintf(`new Promise((resolve, reject) => {
		const poll = setInterval(() => document.querySelector('#run[data-shown="%d"]') && resolve(clearInterval(poll)), 10);
		setTimeout(reject, 60000, "the run was never drawn");
	})`, run))
}

// follow clicks the link to a run in a part of the page.
func (b *browser) follow(part string, run int) {
	b.t.Helper()
	b.click(fmt.Sprintf(`%s a[href="#run-%d"]`, part, run))
	b.await(run)
}

func (b *browser) answer(name string) string { return b.text(fmt.Sprintf("[data-answer=%q]", name)) }

// inView requires that the elements are whole on the screen, and each at least 100 pixels high.
func (b *browser) inView(selectors ...string) {
	b.t.Helper()
	for _, selector := range selectors {
		box := b.eval(fmt.Sprintf(`((r) => r.top > -1 && r.bottom < innerHeight + 1 && r.right < innerWidth + 1 && r.height >= 100 || JSON.stringify(r))(
			document.querySelector(%q).getBoundingClientRect())`, selector))
		if box != "true" {
			b.t.Errorf("%s is not in view: %s", selector, box)
		}
	}
}

func TestThePageOpensAtAFailureAndItsViewsFollowOneMoment(t *testing.T) {
	dir := t.TempDir()
	store(t, dir, sampleHeader(sampleRuns()...))
	b := openPage(t, dir, 1)
	equal(t, b.answer("Step"), "2. restart OVS on node-1")
	equal(t, b.answer("Time"), "the bound ran out at 6.680s")
	contains(t, b.answer("Paths"), "8 pairs", "w2-1 on node-2 → w1-1 on node-1")
	contains(t, b.answer("Cause"), "br-tun table 0")
	contains(t, b.text(".timeline"), "restart OVS on node-1", "ovs-vswitchd", "into node-1 8 paths", "6.680s")
	contains(t, b.text(".readout"), "8 paths down; 22 up")
	contains(t, b.text(".host:has(.blamed) header b, .drawing .blamed > b"), "node-1\nbr-tun")
	contains(t, b.text(".log > div"), "1.700s node-1 agent the canary flow has gone in run b")

	b.click(".timeline .axis")
	b.press("Home")
	contains(t, b.text(".readout"), "0 paths down; 30 up")
	b.click(".log > :not(.event)")
	contains(t, b.text(".readout, .axis b"), "18 paths down", "1.700s")
	b.click("[data-answer=Time] button")
	contains(t, b.text(".readout"), "8 paths down; 22 up")

	b.follow(".verdicts", 0)
	equal(t, b.text(".headline, .blamed"), "converged in 0.21s (bound 5s), outage 0.39s")
}

func TestThePageByKeyboard(t *testing.T) {
	dir := t.TempDir()
	store(t, dir, sampleHeader(sampleRuns()...))
	b := openPage(t, dir, 1)
	focus := func() string {
		return b.eval(`((e) => e.id || e.hash || e.className)(document.activeElement)`)
	}
	tabTo := func(want string) {
		for range 30 {
			if b.press("Tab"); focus() == want {
				return
			}
		}
		t.Fatalf("Tab does not lead to %s", want)
	}
	tabTo("#run-4")
	for range 2 { // the second time, the address is that run's already
		b.press("Enter")
		b.await(4)
		equal(t, focus(), "run")
		b.inView(".story")
		b.press("Escape")
		equal(t, focus(), "#run-4")
	}
	b.press("Enter")
	tabTo("timeline")
	b.press("End")
	equal(t, b.text(".axis b"), "6.900s")
	b.inView(".lanes", ".matrix")
}

func TestHostileTextStaysTextInABrowser(t *testing.T) {
	dir, nasty := t.TempDir(), hostileResult(hostile).Runs[1]
	nasty.ID, nasty.Checks[1].Reason = "a b#c?d%41:e", hostile
	f, err := reports.Create(dir, sampleHeader(nasty))
	check(t, err)
	e, err := f.Evidence(nasty.ID)
	check(t, err)
	e.Log(history.LogLine{At: 1400 * milli, Host: hostile[:30], Service: hostile[:30], Text: []byte(hostile)})
	check(t, e.WriteFile(`"><img src=x>#.txt`, nil))
	h := sampleHistory(nasty)
	h.Steps[2].Text, h.Steps[2].Outcome, h.Endpoints[0].Name = hostile, hostile, hostile
	h.Services[1].Service, h.Services[1].What, h.Services[1].Uncaught = hostile, history.Exited, hostile
	check(t, e.Close(h))
	nasty.Evidence = e.Path()
	check(t, f.Add(nasty))
	_, err = f.Finish()
	check(t, err)

	// A history is JSON, which has replaced the invalid byte. A log keeps it.
	markup, _, _ := strings.Cut(hostile, "\xff")
	shows := func(b *browser, selectors ...string) {
		for _, selector := range selectors {
			contains(b.t, b.text(selector), plain.Line(markup))
		}
		equal(b.t, b.eval(`document.querySelectorAll("img, #injected").length + document.title`), "0FAIL · reconverge report")
	}
	t.Run("scripted", func(t *testing.T) {
		b := openPage(t, dir, 0)
		shows(b, ".verdicts", ".headline", "[data-answer=Step]", "[data-answer=Paths]", "[data-answer=Crash]", ".timeline", ".pairs", ".drawing")
		contains(t, b.text(".log > :not(.event)"), plain.Line(markup+"\xff"))
		equal(t, len(b.linkedFiles(dir)), 4)
	})
	t.Run("on Jenkins", func(t *testing.T) {
		shows(openOnJenkins(t, dir), ".verdicts", ".account .answers", ".account pre", ".account .list", ".account .lines")
	})
}

// linkedFiles lists, from dir on, what the open run links to, and requires that each is there.
func (b *browser) linkedFiles(dir string) (files []string) {
	b.t.Helper()
	for link := range strings.Lines(b.eval(`[...document.querySelectorAll("[data-answer=Evidence] a")].map((a) => a.href).join("\n")`)) {
		address, err := url.Parse(strings.TrimSpace(link))
		check(b.t, err)
		_, err = os.Stat(address.Path)
		check(b.t, err)
		files = append(files, strings.TrimPrefix(address.Path, dir+"/"))
	}
	return files
}
