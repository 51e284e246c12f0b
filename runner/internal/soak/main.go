// Soak runs the founding scenarios over and over, and counts what went wrong. It drives the reconverge
// command from outside, as a gate would. "make soak" starts it.
package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"
)

// part is one trial of steadiness. size counts runs, or minutes.
type part struct {
	name string
	size int
	// errorPercent is the share of its runs that may be errors.
	errorPercent int
	run          func(*soak, context.Context, *tally, int) error
}

var parts = []part{
	{"idle", 300, 0, (*soak).plain},
	{"busy", 100, 2, (*soak).busy},
	{"kills", 100, 100, (*soak).kills},
	{"freezes", 100, 100, (*soak).freezes},
	{"repeat", 20, 100, (*soak).repeat},
}

const usage = "usage: make soak ARGS='[PART[=N]...] [--seed N] [--out DIR] [-- FLAGS OF RUN]', with the parts idle, busy, kills, freezes and repeat"

func main() {
	var s soak
	pflag.StringVar(&s.binary, "binary", "bin/reconverge", "the command to try")
	pflag.StringVar(&s.out, "out", "reconverge-out-soak", "where the result folder of each miss is kept")
	seed := pflag.Uint64("seed", uint64(time.Now().Unix()), "chooses the order of the runs, their seeds, and the moments")
	pflag.Parse()
	names := pflag.Args()
	if dash := pflag.CommandLine.ArgsLenAtDash(); dash >= 0 {
		names, s.flags = names[:dash], names[dash:]
	}
	chosen, err := choose(names)
	if err == nil {
		s.random = rand.New(rand.NewPCG(*seed, 0))
		err = s.prepare()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(2)
	}
	fmt.Printf("Soak with --seed %d\n", *seed)
	if !s.all(chosen) {
		os.Exit(1)
	}
}

func choose(args []string) (chosen []part, err error) {
	if len(args) == 0 {
		return parts, nil
	}
	for _, arg := range args {
		name, size, sized := strings.Cut(arg, "=")
		at := slices.IndexFunc(parts, func(p part) bool { return p.name == name })
		if at < 0 {
			return nil, fmt.Errorf("there is no part %q\n%s", name, usage)
		}
		p := parts[at]
		if sized {
			if p.size, err = strconv.Atoi(size); err != nil || p.size < 1 {
				return nil, fmt.Errorf("the size of %s must be a number from 1, not %q", name, size)
			}
		}
		chosen = append(chosen, p)
	}
	return chosen, nil
}

// all reports whether every part ran to its end and met its target. An interrupt still prints the counts.
func (s *soak) all(chosen []part) (met bool) {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	var summary []string
	met = true
	for _, p := range chosen {
		fmt.Printf("== %s=%d\n", p.name, p.size)
		t := tally{part: p}
		if err := p.run(s, ctx, &t, p.size); err != nil {
			t.unfinished = err
		}
		summary, met = append(summary, t.lines()...), met && t.met()
		if errors.Is(ctx.Err(), context.Canceled) {
			break
		}
	}
	fmt.Printf("\n%s\n", strings.Join(summary, "\n"))
	if os.Remove(s.out) != nil { // it is empty unless something was kept
		fmt.Println("Result folders:", s.out)
	}
	return met
}
