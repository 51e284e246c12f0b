package reports

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/reports/internal/result"
)

// Merge creates a result folder with the runs and evidence of one or more others, for the caller
// to Finish. The folder may be one of the sources, which is then moved aside like any earlier result.
// A job that is in several sources becomes further repeats.
//
// Before it writes anything it refuses two builds under one name, the same result twice, and a set
// of shards with one missing, doubled, or run on another datapath or runtime.
func Merge(dir string, sources ...*Stored) (*Folder, error) {
	if len(sources) == 0 {
		return nil, errors.New("no result folder to merge")
	}
	if err := cmp.Or(checkShards(sources), checkDistinct(sources), checkBuilds(sources), checkUpgrades(sources)); err != nil {
		return nil, err
	}
	header := mergeHeaders(sources)
	header.Runs = renumber(sources)
	inOrder := slices.Clone(header.Runs)
	if sources[0].Result.Shard != nil { // dealing the jobs out has lost their order
		slices.SortStableFunc(inOrder, func(a, b Run) int {
			return cmp.Or(cmp.Compare(a.Impl, b.Impl), cmp.Compare(a.Scenario, b.Scenario), cmp.Compare(a.Repeat, b.Repeat))
		})
	}
	for _, run := range inOrder {
		header.Planned = append(header.Planned, run.ID)
	}
	runs := header.Runs
	f, err := Create(dir, header)
	if err != nil {
		return nil, err
	}
	for _, s := range sources {
		if f.earlier != "" && sameFile(s.dir, dir) {
			s.dir = f.earlier
		}
		for _, original := range s.Result.Runs {
			run := runs[0]
			runs = runs[1:]
			run.Evidence = path.Join(evidenceDir, run.ID)
			err := inEvidence(s.dir, original, func(from fs.FS) error { return os.CopyFS(filepath.Join(dir, run.Evidence), from) })
			if errors.Is(err, fs.ErrNotExist) {
				// People keep result.json and delete the rest.
				run.Evidence = ""
			} else if err != nil && f.uncopied == nil {
				f.uncopied = fmt.Errorf("copying the evidence of run %s from %s: %w", original.ID, s.dir, err)
			}
			// The sources still have every run, so these need no journal.
			f.runs, f.added[run.ID] = append(f.runs, run), true
		}
	}
	return f, nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func checkShards(sources []*Stored) error {
	var first *Stored
	holder := map[int]string{}
	jobs := map[string]string{}
	for _, s := range sources {
		shard := s.Result.Shard
		if shard == nil {
			continue
		}
		first = cmp.Or(first, s)
		if of := first.Result.Shard.Of; shard.Of != of {
			return fmt.Errorf("%s is one of %d shards, but %s is one of %d", first.dir, of, s.dir, shard.Of)
		}
		if a, b := first.Result.Datapath, s.Result.Datapath; a != b {
			return fmt.Errorf("%s ran on the %s datapath, but %s on the %s datapath: give every shard the same --datapath", first.dir, a, s.dir, b)
		}
		if a, b := result.Runtime(first.Result), result.Runtime(s.Result); a != b {
			return fmt.Errorf("%s ran with the runtime %s, but %s with %s: give every shard the same --runtime", first.dir, a, s.dir, b)
		}
		if shard.Whole != first.Result.Shard.Whole {
			return fmt.Errorf("%s and %s are not shards of one command: they were split from different jobs", first.dir, s.dir)
		}
		if other, doubled := holder[shard.Index]; doubled {
			return fmt.Errorf("shard %d of %d is there twice: in %s and in %s", shard.Index, shard.Of, other, s.dir)
		}
		holder[shard.Index] = s.dir
		for _, id := range s.Result.Planned {
			if other, doubled := jobs[id]; doubled {
				return fmt.Errorf("%s and %s are not shards of one command: both have the job %q", other, s.dir, id)
			}
			jobs[id] = s.dir
		}
	}
	for i := 1; first != nil && i <= first.Result.Shard.Of; i++ {
		if _, found := holder[i]; !found {
			return fmt.Errorf("shard %d of %d is missing (%d given): name the folders of all of them", i, first.Result.Shard.Of, len(holder))
		}
	}
	return nil
}

// checkDistinct keeps one run from counting twice in a failure rate.
func checkDistinct(sources []*Stored) error {
	holder := map[string]string{}
	for _, s := range sources {
		for _, origin := range origins(s.Result) {
			key := fmt.Sprintf("%d %q %v", origin.Started.UnixNano(), origin.Command, s.Result.Shard)
			if other, doubled := holder[key]; doubled && (other != s.dir || len(s.Result.Sources) == 0) {
				return fmt.Errorf("%s and %s hold the same runs: name only one of them", other, s.dir)
			}
			holder[key] = s.dir
		}
	}
	return nil
}

func origins(r *Result) []Source {
	if len(r.Sources) > 0 {
		return r.Sources
	}
	return []Source{{Started: r.Started, Command: r.Command}}
}

func checkBuilds(sources []*Stored) error {
	type build struct{ digest, dir string }
	builds := map[string]build{}
	for _, s := range sources {
		for _, impl := range s.Result.Implementations {
			if other, seen := builds[impl.Name]; seen && other.digest != impl.Digest {
				return fmt.Errorf("%q is a different build in %s (digest %q) than in %s (%q): compare them with --baseline instead",
					impl.Name, s.dir, impl.Digest, other.dir, other.digest)
			}
			builds[impl.Name] = build{impl.Digest, s.dir}
		}
	}
	return nil
}

// checkUpgrades keeps the upgrades of one implementation to two builds from passing for repeats.
func checkUpgrades(sources []*Stored) error {
	type target struct {
		Release
		dir string
	}
	targets := map[string]target{}
	for _, s := range sources {
		for _, run := range s.Result.Runs {
			if run.Upgrade == nil {
				continue
			}
			to := run.Upgrade.To
			if other, seen := targets[run.Impl]; seen && other.Digest != to.Digest {
				return fmt.Errorf("%q was upgraded to %q (digest %q) in %s, but to %q (%q) in %s: compare them with --baseline instead",
					run.Impl, to.Name, to.Digest, s.dir, other.Name, other.Digest, other.dir)
			}
			targets[run.Impl] = target{to, s.dir}
		}
	}
	return nil
}

// mergeHeaders lists every value of a field on which the sources differ.
func mergeHeaders(sources []*Stored) Result {
	all := func(field func(*Result) string) string {
		var values []string
		for _, s := range sources {
			if v := field(s.Result); v != "" && !slices.Contains(values, v) {
				values = append(values, v)
			}
		}
		return strings.Join(values, ", ")
	}
	h := Result{
		Started:  sources[0].Result.Started,
		Command:  []string{"reconverge", "report"},
		Datapath: all(func(r *Result) string { return r.Datapath }),
		Runtime:  all(result.Runtime),
		Kernel:   all(func(r *Result) string { return r.Kernel }),
		Harness: Component{
			Name:    all(func(r *Result) string { return r.Harness.Name }),
			Version: all(func(r *Result) string { return r.Harness.Version }),
			SHA256:  all(func(r *Result) string { return r.Harness.SHA256 }),
		},
		Properties: map[string]string{},
	}
	for _, s := range sources {
		if s.Result.Started.Before(h.Started) {
			h.Started = s.Result.Started
		}
		h.DurationMS += s.Result.DurationMS
		h.Strict = h.Strict || s.Result.Strict
		h.Command = append(h.Command, s.dir)
		h.Sources = append(h.Sources, origins(s.Result)...)
		for name := range s.Result.Properties {
			h.Properties[name] = all(func(r *Result) string { return r.Properties[name] })
		}
		for _, impl := range s.Result.Implementations {
			if !slices.ContainsFunc(h.Implementations, func(i Implementation) bool { return i.Name == impl.Name }) {
				h.Implementations = append(h.Implementations, impl)
			}
		}
	}
	if only := sources[0].Result; len(sources) == 1 {
		h.Command, h.Sources = only.Command, only.Sources
	}
	return h
}

// renumber returns all the runs, each under an id of its own. One whose id an earlier source has
// becomes the next repeat.
func renumber(sources []*Stored) []Run {
	var runs []Run
	taken, last := map[string]bool{}, map[[2]string]int{}
	for _, s := range sources {
		for _, run := range s.Result.Runs {
			key := [2]string{run.Scenario, run.Impl}
			taken[run.ID], last[key] = true, max(last[key], run.Repeat)
			runs = append(runs, run)
		}
	}
	seen := map[string]bool{}
	for i := range runs {
		run := &runs[i]
		if key := [2]string{run.Scenario, run.Impl}; seen[run.ID] {
			last[key]++
			run.ID, run.Repeat = claimID(taken, run.ID), last[key]
		}
		seen[run.ID] = true
	}
	return runs
}
