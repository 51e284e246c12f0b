package main

import (
	_ "embed"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
)

//go:embed mesh.yaml
var mesh []byte

// The baseline of any run verifies every pair. A scenario must have a check too, so this has a small one.
const onlyBaseline = "id: bench/baseline\nsteps:\n  - converge: {hold: 1ms, paths: {from: target, to: peer, kinds: [udp]}}\n"

func (b *bench) againstMininet(sizes []int) error {
	impl, err := b.write("mesh.yaml", mesh)
	scenario, unwritten := b.write("baseline.yaml", []byte(onlyBaseline))
	if err := errors.Join(err, unwritten); err != nil {
		return err
	}
	for _, nodes := range sizes {
		ours, theirs, err := b.compare(func() (time.Duration, error) {
			o, err := b.run(nil, scenario, "--impl", impl, "--nodes", strconv.Itoa(nodes), "--workloads", "1", "--all-paths")
			return o.took, err
		}, inSandbox(errand{mininet, nodes}))
		if err != nil {
			return err
		}
		b.print(fmt.Sprintf("Lab up, every pair verified, lab down: %d nodes", nodes),
			fmt.Sprintf("%s, %.1f times as fast", seconds(ours), float64(theirs)/float64(ours)), "Mininet: "+seconds(theirs),
			map[int]target{3: {"no slower", ours <= theirs}, 20: {"4 times as fast", 4*ours <= theirs}}[nodes])
	}
	return nil
}

func (b *bench) bareLab(sizes []int) error {
	for _, nodes := range sizes {
		ours, theirs, err := b.compare(inSandbox(errand{bareLab, nodes}), inSandbox(errand{onlyDaemons, nodes}))
		if err != nil {
			return err
		}
		ratio := float64(ours) / float64(theirs)
		b.print(fmt.Sprintf("A bare lab: %d nodes", nodes), fmt.Sprintf("%s, %.2f times as long", seconds(ours), ratio),
			"only the daemons: "+seconds(theirs), target{"within 1.5 times", ratio <= 1.5})
	}
	return nil
}

func (b *bench) headline([]int) error {
	// One command would run the scenarios that both references support twice.
	commands := [][]string{
		{"ovs/restart-l2pop", "--impl", "l2pop"},
		{"identity/rename-node", "lease/edit-while-stopped", "crash/between-lbr0-and-tun0", "--impl", "hostsubnet"},
	}
	atOnce := func(labs int, more ...string) timing {
		return func() (time.Duration, error) {
			var all errgroup.Group
			all.SetLimit(labs)
			began := time.Now()
			for _, args := range commands {
				all.Go(func() error {
					_, err := b.run(nil, append(args, more...)...)
					return err
				})
			}
			err := all.Wait()
			return time.Since(began), err
		}
	}
	together, inTurn, err := b.compare(atOnce(len(commands)), atOnce(1, "--parallel", "1"))
	if err == nil {
		b.print("The four headline scenarios together", seconds(together), "one after another: "+seconds(inTurn), target{"8 s", together <= 8*time.Second})
	}
	return err
}

// neutron times two runs that share a new cache. The patch keeps the agent from dying in some of them.
func (b *bench) neutron([]int) error {
	own := *b
	own.env = []string{"XDG_CACHE_HOME=" + filepath.Join(b.dir, "cache")}
	var runs [2]outcome
	for i := range runs {
		var err error
		if runs[i], err = own.run(nil, "ovs/restart-l2pop", "--impl", "neutron,patch=ovsdbapp-sleep"); err != nil {
			return err
		}
	}
	b.print("`ovs/restart-l2pop` on `neutron`, from the second run on",
		fmt.Sprintf("%s, of which %.1f s build the lab", seconds(runs[1].took), runs[1].runs[0].LabUpMS/1000), "the first: "+seconds(runs[0].took), target{})
	return nil
}

// scale compares each size with the first.
func (b *bench) scale(sizes []int) error {
	var first [3]float64
	for i, nodes := range sizes {
		var used footprint
		o, err := b.run(used.watch, "ovs/restart", "--impl", "hostsubnet", "--nodes", strconv.Itoa(nodes), "--workloads", "2")
		if err != nil {
			return err
		}
		b.print(fmt.Sprintf("`ovs/restart` on `hostsubnet`: %d nodes, %d workloads", nodes, 2*nodes),
			fmt.Sprintf("%s, harness %.0f MB", seconds(o.took), used.megabytes()), fmt.Sprintf("building the lab: %.2f s", o.runs[0].LabUpMS/1000),
			map[int]target{100: {"60 s, under 300 MB", o.took <= time.Minute && used.megabytes() < 300}}[nodes])
		figures := [3]float64{1000 * o.took.Seconds(), 1000 * used.seconds(), used.megabytes()}
		for k, name := range []struct{ what, unit string }{{"wall time", "ms"}, {"the harness's processor time", "ms"}, {"the harness's memory", "MB"}} {
			if each := figures[k] / float64(nodes); i == 0 {
				first[k] = each
			} else {
				b.print(fmt.Sprintf("Per node of %d: %s", nodes, name.what), fmt.Sprintf("%.1f %s", each, name.unit),
					fmt.Sprintf("%d nodes: %.1f %s", sizes[0], first[k], name.unit), target{"at most double", each <= 2*first[k]})
			}
		}
	}
	return nil
}
