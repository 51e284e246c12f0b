// Command bench measures the figures of docs/performance.md, and prints each beside its baseline and target.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reconverge/reconverge/topology"
)

// row is a part of the benchmark. Its sizes are numbers of nodes, of samples or of minutes.
type row struct {
	measure func(b *bench, sizes []int) error
	sizes   []int
}

var (
	rows = map[string]row{
		"mininet":       {(*bench).againstMininet, []int{3, 20}},
		"bare":          {(*bench).bareLab, []int{3, 20, 250}},
		"headline":      {(*bench).headline, nil},
		"neutron":       {(*bench).neutron, nil},
		"scale":         {(*bench).scale, []int{10, 100}},
		"outage":        {(*bench).outages, []int{40}},
		"plans-ovn":     {plansOn("ovn", 300), []int{searchMinutes}},
		"plans-neutron": {plansOn("neutron", 40), []int{searchMinutes}},
		"defects":       {(*bench).defects, []int{everyDefect}},
	}
	order = []string{"mininet", "bare", "headline", "neutron", "scale", "outage", "plans-ovn", "plans-neutron", "defects"}
)

type bench struct {
	// binary is the reconverge command, and dir takes its inputs and results.
	binary, dir string
	// env is added to the command's environment.
	env    []string
	repeat int
	missed bool
}

func main() {
	topology.Dispatch(serve)
	run := map[string]func([]string) error{daemonsProgram: startDaemons, outageProgram: makeOutage}[filepath.Base(os.Args[0])]
	if run == nil {
		run = benchmark
	}
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func benchmark(args []string) (err error) {
	var b bench
	flags := flag.NewFlagSet("bench [flags] [ROW[=SIZE,...] ...]", flag.ExitOnError)
	flags.StringVar(&b.binary, "binary", "bin/reconverge", "the build to measure")
	flags.IntVar(&b.repeat, "repeat", 3, "how often to time what is short; the median counts")
	_ = flags.Parse(args) // it exits by itself
	chosen, err := choose(flags.Args())
	if err != nil {
		return err
	}
	if b.repeat < 1 {
		return errors.New("-repeat must be at least 1")
	}
	if b.dir, err = os.MkdirTemp("", "reconverge-bench-"); err != nil {
		return err
	}
	fmt.Println("| What | Measured | Baseline | Target | Met |\n|---|---|---|---|---|")
	for _, r := range chosen {
		err = errors.Join(err, r.measure(&b, r.sizes))
	}
	if err != nil {
		return fmt.Errorf("%w\nThe results are in %s", err, b.dir)
	}
	if err = os.RemoveAll(b.dir); b.missed {
		return cmp.Or(err, errors.New("a target was missed"))
	}
	return err
}

// choose reads arguments such as "outage" and "bare=3,20". None means every row.
func choose(args []string) (chosen []row, err error) {
	if len(args) == 0 {
		args = order
	}
	for _, arg := range args {
		name, sizes, sized := strings.Cut(arg, "=")
		r, known := rows[name]
		if !known || sized && r.sizes == nil {
			return nil, fmt.Errorf("%q is none of %v, or takes no sizes", arg, slices.Sorted(maps.Keys(rows)))
		}
		if sized {
			r.sizes = nil
			for word := range strings.SplitSeq(sizes, ",") {
				size, _ := strconv.Atoi(word)
				if size < 2 {
					return nil, fmt.Errorf("%s: a size is a number from 2", arg)
				}
				r.sizes = append(r.sizes, size)
			}
		}
		chosen = append(chosen, r)
	}
	return chosen, nil
}

// target is what a figure should be. The zero value is none.
type target struct {
	text string
	met  bool
}

func (b *bench) print(what, measured, baseline string, t target) {
	met := map[bool]string{true: "yes", false: "NO"}[t.met]
	if t.text == "" {
		met = ""
	}
	b.missed = b.missed || met == "NO"
	fmt.Printf("| %s | %s | %s | %s | %s |\n", what, measured, baseline, t.text, met)
}

// timing is something that can be timed again and again.
type timing func() (time.Duration, error)

// compare times two things in turn, so that both meet the same machine, and returns their medians. It
// stops repeating after half a minute.
func (b *bench) compare(ours, theirs timing) (mine, baseline time.Duration, err error) {
	var times [2][]time.Duration
	for began := time.Now(); len(times[0]) < b.repeat && time.Since(began) < 30*time.Second; {
		for i, measure := range []timing{ours, theirs} {
			took, err := measure()
			if err != nil {
				return 0, 0, err
			}
			times[i] = append(times[i], took)
		}
	}
	return percentile(times[0], 50), percentile(times[1], 50), nil
}

// percentile is by nearest rank: the least value that so many percent do not exceed.
func percentile[T cmp.Ordered](values []T, percent int) T {
	return slices.Sorted(slices.Values(values))[(len(values)*percent+99)/100-1]
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.2f s", d.Seconds()) }
