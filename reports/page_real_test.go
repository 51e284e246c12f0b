package reports_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reconverge/reconverge/reports"
)

// The runs in testdata/real, which come from labs. Most of their logs, and most flows of the last, are left out.
const (
	realHitless = iota
	realNoLoop
	realCrash
	realConverge
	realGateway
)

// realResult renders them, with a capture and flows for one.
func realResult(t *testing.T) string {
	dir := t.TempDir()
	f, err := reports.Merge(dir, open(t, "testdata/real"))
	check(t, err)
	for _, name := range []string{"capture.pcapng", "state-after.txt"} {
		check(t, os.WriteFile(filepath.Join(dir, "evidence/converge", name), []byte(name), 0o666))
	}
	_, err = f.Finish()
	check(t, err)
	return dir
}

func TestThePageOfRealFailures(t *testing.T) {
	dir := realResult(t)
	b := openPage(t, dir, realHitless)

	// The gap began two steps before the check, and was over by then.
	equal(t, b.answer("Step"), "1. restart datapath on node-1")
	equal(t, b.answer("Time"), "the gap began at 0.616s and lasted until 1.316s")
	equal(t, b.text(".lane.blamed .label, .lane.wrong .label"), "1 restart datapath on node-1\n4 hitless FAIL")
	contains(t, b.text(".pairs [data-state=down]"), "w5 → w1 down")
	contains(t, b.text(".lane.withdrawn"), "excuses 152 paths of node-1 withdrawn by the check of hitless")

	b.follow(".findings", realNoLoop)
	equal(t, b.text(".lane.wrong .label"), "2 noloop FAIL")
	stored := open(t, dir)
	h, err := stored.History(stored.Result.Runs[realNoLoop])
	check(t, err)
	var twice []string
	for _, seen := range h.Duplicates {
		twice = append(twice, h.Endpoints[h.Paths[seen.Path].From].Name+" → "+h.Endpoints[seen.Receiver].Name+" a broadcast arrived more than once")
	}
	marked := strings.Split(b.text(".pairs [data-state=leaked]"), "\n")
	slices.Sort(twice)
	slices.Sort(marked)
	equal(t, strings.Join(marked, "\n"), strings.Join(slices.Compact(twice), "\n"))
	equal(t, b.text(".pairs [data-state=down], .pairs [data-state=partly]"), "")

	b.follow(".findings", realCrash)
	contains(t, b.answer("Crash"), "agent on node-3 exited with status 2", "panic: runtime error: index out of range [-1] goroutine", "logDepartures")
	contains(t, b.eval(`((log) => [...log.children].find((line) => line.offsetTop >= log.scrollTop && line.matches(".crash")).innerText)(
		document.querySelector(".log"))`), "panic: runtime error")

	b.follow(".findings", realConverge)
	contains(t, b.text(".lane.excuse"), "paths of node-1 until the bound ran out at 3.483s", "the fault itself cuts them")
	contains(t, b.text(".readout"), "64 paths down")
	b.click("[data-answer=Step] button")
	b.click(".lane.excuse .bar")
	contains(t, b.text(".readout"), "all excused")
	equal(t, strings.ReplaceAll(strings.Join(b.linkedFiles(dir), " "), "evidence/converge", "."),
		"./state-after.txt ./capture.pcapng ./history.json.gz ./ ./logs/node-1/agent.log")
}

func TestThePageOfAGatewayThatNobodyReplaced(t *testing.T) {
	b := openPage(t, realResult(t), realHitless)
	b.follow(".findings", realGateway)
	contains(t, b.answer("Paths"), "6 pairs", "w1 on node-1 → the outside")
	contains(t, b.text(".lane.excuse"), "excuses 32 paths of the outside until the bound ran out")
	equal(t, b.eval(`[...document.querySelectorAll(".lane.paths")].filter((lane) => lane.querySelector("[data-state=fail]").getBBox().width > 10)
		.map((lane) => lane.querySelector(".label span").innerText)`), "to the outside,to public addresses")
	contains(t, b.text(".pairs [data-state=down]"), "w5 → outside down", "outside → w3 down")
	contains(t, b.eval(`document.querySelector(".matrix").textContent`), "first service")
	contains(t, b.text(".host.blamed"), "gateway-1 gateway", "external 172.24.1.4", "ovn-controller (stopped)")
	contains(t, b.text(".network"), "external network outside 203.0.113.1", "services first 172.30.0.1")
	b.click(".timeline .axis")
	b.inView(".lanes", ".pinned", ".matrix")
}

// testdata/fifty is from a lab that came up too slowly on a busy machine. Most of its logs and state are left out.
func TestThePageOfFiftyNodesOnABusyMachine(t *testing.T) {
	dir := t.TempDir()
	f, err := reports.Merge(dir, open(t, "testdata/fifty"))
	check(t, err)
	_, err = f.Finish()
	check(t, err)
	b := openPage(t, dir, 0)
	contains(t, b.text(".lane.wrong"), "baseline: converge ERROR")
	contains(t, b.answer("Paths"), "290 pairs")
	contains(t, b.text(".reach .heading, .host.more"), "node by node", "45 more hosts")
	contains(t, b.text(".pairs"), "node-1 → node-50 down", "and 190 more")
	equal(t, b.eval(`[...document.querySelectorAll(".stall")].some((stall) => parseFloat(stall.style.left.slice(4)) > 50)`), "true")
	b.click("[data-answer=Time] button")
	b.inView(".lanes", ".matrix", ".log")
}

func TestTimelineMatrixAndLogsAreInViewTogether(t *testing.T) {
	b := openPage(t, realResult(t), realHitless)
	for _, screen := range [][2]int{{1280, 600}, {1366, 660}, {1536, 730}} {
		b.resize(screen[0], screen[1])
		b.follow(".findings", realNoLoop) // it has the most rows
		b.click(".timeline .axis")
		b.inView(".lanes", ".pinned", ".matrix", ".log")
	}
}

// openOnJenkins serves a result folder as Jenkins serves artifacts by default.
// https://www.jenkins.io/doc/book/security/configuring-content-security-policy/
func openOnJenkins(t *testing.T, dir string) *browser {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "sandbox allow-same-origin; default-src 'none'; img-src 'self'; style-src 'self';")
		if strings.HasSuffix(r.URL.Path, ".log") {
			w.Header().Set("Content-Type", "text/plain")
		}
		http.StripPrefix("/artifact", http.FileServer(http.Dir(dir))).ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	b := browse(t)
	b.visit(server.URL + "/artifact/report.html")
	equal(t, b.eval(`document.styleSheets.length + document.documentElement.className`), "0")
	return b
}

func TestThePageOnJenkins(t *testing.T) {
	b := openOnJenkins(t, realResult(t))
	equal(t, b.text("h1"), "FAIL")
	equal(t, b.eval(`[...document.querySelectorAll('a[href^="#"]')].filter((a) => !document.querySelector(a.hash)).length`), "0")

	b.click(`.findings a[href="#run-3"]`)
	contains(t, b.text(":target .answers tr"),
		"Step 1. restart OVS on node-1", "Time the bound ran out at 3.483s", "Paths 16 pairs", "Cause dropped on node-1, br-tun table 0",
		"packet capture", "flows and state after", "Again reconverge run ovs/restart-l2pop")
	contains(t, b.text(":target .list tr"), "converge fail", "until the bound ran out", "paths: into node-1")
	contains(t, b.text(":target .lines tr"), "the canary flow is gone")
	contains(t, b.text("#run-2 pre"), "panic: runtime error")
	equal(t, b.eval(`[...document.querySelectorAll(":target .list rect")].some((r) =>
		getComputedStyle(r).fill === "rgb(224, 67, 79)" && r.getBoundingClientRect().width > 50)`), "true")

	b.click(":target details:has(a) summary")
	b.click(":target details a")
	b.awaitLoad()
	contains(t, b.text("body"), "] the canary flow is gone")
}
