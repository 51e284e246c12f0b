package main

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reconverge/reconverge/fixtures"
)

const (
	searchMinutes = 20
	perDefect     = 3 * time.Minute
	everyDefect   = math.MaxInt
)

// search is what a "reconverge explore" has come to.
type search struct{ judged, unjudged, findings, faults, labs int }

var summary = regexp.MustCompile(`Plans: (\d+) passed, (\d+) failed, (\d+) known, (\d+) not judged\. Findings: (\d+)\.\s+Faults judged: (\d+)\. Labs built for them: (\d+)\.`)

func readSearch(text string) (search, bool) {
	var n [8]int
	match := summary.FindStringSubmatch(text)
	for i, word := range match {
		n[i], _ = strconv.Atoi(word)
	}
	return search{judged: n[1] + n[2] + n[3], unjudged: n[4], findings: n[5], faults: n[6], labs: n[7]}, match != nil
}

// confirmed begins the line with which explore turns to shrinking a failure that has repeated.
const confirmed = "Confirmed after "

// transcript keeps what explore prints, and tells of each confirmed failure.
type transcript struct {
	text        strings.Builder
	onConfirmed func()
}

func (t *transcript) Write(data []byte) (int, error) {
	if bytes.Contains(data, []byte(confirmed)) {
		t.onConfirmed()
	}
	return t.text.Write(data)
}

// explore interrupts the command when its time is up, so that no plan counts which ended later. With untilFound,
// it does so at the first confirmed failure too.
func (b *bench) explore(limit time.Duration, untilFound bool, args ...string) (search, error) {
	out, err := os.MkdirTemp(b.dir, "out-")
	if err != nil {
		return search{}, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	cmd := exec.CommandContext(ctx, b.binary, append([]string{"explore", "--out", out, "--for", limit.String()}, args...)...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	// Its exit code tells of failures, which are what it is for.
	output := &transcript{onConfirmed: func() {
		if untilFound {
			cancel()
		}
	}}
	cmd.Stdout, cmd.Stderr = output, output
	ended := cmd.Run()
	s, ok := readSearch(output.text.String())
	if !ok {
		return s, fmt.Errorf("%s gave no summary: %w\n%s", cmd, ended, &output.text)
	}
	return s, nil
}

// plansOn is the row of an implementation, whose target is so many plans in searchMinutes.
func plansOn(impl string, wanted int) func(*bench, []int) error {
	return func(b *bench, sizes []int) error {
		for _, minutes := range sizes {
			s, err := b.explore(time.Duration(minutes)*time.Minute, false, "--impl", impl, "--known", filepath.Join("known-issues", impl+".yaml"))
			if err != nil {
				return err
			}
			b.print(fmt.Sprintf("Plans judged in %d minutes of `explore` on `%s`", minutes, impl),
				fmt.Sprintf("%d, with %.1f faults a plan, in %d labs; %d not judged", s.judged, float64(s.faults)/float64(max(1, s.judged)), s.labs, s.unjudged), "",
				map[int]target{searchMinutes: {strconv.Itoa(wanted), s.judged >= wanted}}[minutes])
		}
		return nil
	}
}

// defects searches for each of the references' defects, or for a sample that is the same each time.
func (b *bench) defects(sizes []int) error {
	var all []string
	for _, builtin := range fixtures.Builtins() {
		for _, defect := range builtin.Defects {
			if builtin.Name == "hostsubnet" || builtin.Name == "l2pop" {
				all = append(all, builtin.Name+",defect="+defect.Name)
			}
		}
	}
	slices.Sort(all)
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	for _, size := range sizes {
		sample, missed := all[:min(size, len(all))], []string{}
		for _, impl := range sample {
			began := time.Now()
			s, err := b.explore(perDefect, true, "--impl", impl, "--no-scenarios", "--findings", "1")
			if err != nil {
				return err
			}
			fmt.Fprintf(os.Stderr, "%s: %d found in %s and %d plans\n", impl, s.findings, time.Since(began).Round(time.Second), s.judged)
			if s.findings == 0 {
				missed = append(missed, impl)
			}
		}
		found := len(sample) - len(missed)
		b.print(fmt.Sprintf("Reference defects that `explore --no-scenarios` finds in 3 minutes each: %d of the %d", len(sample), len(all)),
			strings.TrimSuffix(fmt.Sprintf("%d; missed: %s", found, strings.Join(missed, " ")), "; missed: "), "",
			map[int]target{len(all): {"90%", 10*found >= 9*len(all)}}[len(sample)])
	}
	return nil
}
