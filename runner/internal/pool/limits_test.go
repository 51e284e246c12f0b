package pool

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reconverge/reconverge/reports"
)

var roomy = resources{megabytes: 16_000, descriptors: 1 << 20, neighbours: 1 << 20, threads: 32_768, namespaces: 10_000}

func pretend(t *testing.T, has resources) {
	actual := machine
	machine = func() resources { return has }
	t.Cleanup(func() { machine = actual })
}

func TestALabPastALimitIsRefusedWithTheSetting(t *testing.T) {
	job := jobOf("s/a", load(t, "hostsubnet"), false)
	job.Conditions.Nodes = 100
	for setting, lower := range map[string]func(*resources){
		"memory.max":              func(r *resources) { r.megabytes = 2000 },
		"ulimit -Hn":              func(r *resources) { r.descriptors = 4096 },
		"gc_thresh3":              func(r *resources) { r.neighbours = 1024 },
		"kernel.pid_max":          func(r *resources) { r.threads = 1000 },
		"user.max_net_namespaces": func(r *resources) { r.namespaces = 256 },
	} {
		has := roomy
		lower(&has)
		pretend(t, has)
		if run, settled := job.settled(t.Context()); !settled || run.Verdict != reports.Error ||
			!strings.Contains(run.Reason, setting) || strings.Count(run.Reason, "where the machine has") != 1 {
			t.Errorf("%s: %s %s", setting, run.Verdict, run.Reason)
		}
	}
	has := roomy
	has.descriptors = 20_000
	pretend(t, has)
	if why := job.oversized(); why != "" {
		t.Error(why)
	}
	if job.Settings.AllPaths = true; !strings.Contains(job.oversized(), "ulimit") {
		t.Error("all pairs cost no more descriptors than a sample")
	}
}

func TestLabsAtOnceStayWithinWhatTheyShare(t *testing.T) {
	job := jobOf("s/a", load(t, "hostsubnet"), false)
	has := roomy
	has.neighbours = 5 * job.size().demand().neighbours
	pretend(t, has)
	if got := (&Pool{Parallel: 8}).Width(job); got != 5 {
		t.Errorf("%d labs run at once", got)
	}
}

func TestSettingsAreReadAsTheKernelWritesThem(t *testing.T) {
	for _, c := range []struct {
		text, label string
		want        int64
	}{
		{"1024\n", "", 1024}, {"max\n", "", math.MaxInt64},
		{"MemFree:   1 kB\nMemAvailable:   22 kB\n", "MemAvailable:", 22}, {"MemFree:   1 kB\n", "MemAvailable:", math.MaxInt64},
	} {
		file := filepath.Join(t.TempDir(), "setting")
		if err := os.WriteFile(file, []byte(c.text), 0o644); err != nil {
			t.Fatal(err)
		}
		if got := number(file, c.label); got != c.want {
			t.Errorf("%q gives %d", c.text, got)
		}
	}
}
