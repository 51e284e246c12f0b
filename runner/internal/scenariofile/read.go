// Package scenariofile reads and writes plans as YAML. It knows a step only by its word and its
// fields' tags, so a new step needs no change here.
package scenariofile

import (
	"cmp"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/fixtures/yamlfile"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/steps"
)

// format is the newest version of the file format.
const format = 1

// file is a plan as it is written.
type file struct {
	// Format is the format's version, 1 by default. A newer one is refused.
	Format int `yaml:"format"`
	// ID is its name in reports, by default the file's without the extension. No two scenarios of a command may share one.
	ID string `yaml:"id"`
	// Guarantee and Report are what a pass shows, and the bug's address.
	Guarantee string `yaml:"guarantee"`
	Report    string `yaml:"report"`
	// Labels are words for `--label-filter`.
	Labels []string `yaml:"labels"`
	// Needs and Optional are what the implementation must have beyond what the steps need, and the needs of its steps that it
	// can do without. See docs/scenario-files.md#needs.
	Needs    []fixtures.Need `yaml:"needs"`
	Optional []fixtures.Need `yaml:"optional"`
	// Lab is the lab's size.
	Lab plan.Size `yaml:"lab"`
	// Options are the implementation's. One that is typed with `--impl` wins. A relative path starts in the working folder.
	Options map[string]string `yaml:"options"`
	// Bounds are times to converge, in place of the manifest's. See docs/manifest.md#bounds.
	Bounds map[string]time.Duration `yaml:"bounds" enum:"default,ovs,agent,control,node,lease,workload,network,host,disk,command,hitless"`
	// Setup holds steps that run before the baseline, and are not judged.
	Setup steps.Steps `yaml:"setup"`
	// Steps are the faults and checks, in order. A check that sends packets must follow the last fault.
	Steps steps.Steps `yaml:"steps,required"`
}

// Read reads a scenario file, and refuses whatever can be seen to be wrong without a lab.
func Read(path string) (plan.Plan, error) {
	root, err := yamlfile.Read(path)
	if err != nil {
		return plan.Plan{}, err
	}
	return decode(root)
}

func decode(root yamlfile.Node) (plan.Plan, error) {
	// A newer file may have keys that this build does not know, so its version is looked at first.
	if at := root.At("format"); at.Kind() == yamlfile.Scalar {
		if version, err := strconv.Atoi(at.Text()); err == nil && version != format {
			return plan.Plan{}, at.Errorf("this build of reconverge reads scenario files of format %d, not %d", format, version)
		}
	}
	var f file
	if err := root.Decode(&f); err != nil {
		return plan.Plan{}, err
	}
	path, _ := root.Position()
	p := plan.Plan{
		ID:        cmp.Or(f.ID, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), filepath.Base(path)),
		Guarantee: strings.TrimSpace(f.Guarantee), Report: f.Report, Labels: f.Labels, Needs: f.Needs, Optional: f.Optional,
		Lab: f.Lab, Options: f.Options, Bounds: f.Bounds,
		Setup: f.Setup, Steps: f.Steps, Source: path,
	}
	if err := check(root, p); err != nil {
		return plan.Plan{}, err
	}
	p.Setup, p.Steps = steps.Unroll(p.Setup), steps.Unroll(p.Steps)
	return p, checkRounds(root.At("steps"), p.Steps)
}

// CheckOptions refuses a file whose options none of the implementations takes, unless each would skip
// it anyway. Otherwise a misspelt option would only skip the scenario.
func CheckOptions(p plan.Plan, impls []*fixtures.Implementation) error {
	if p.Source == "" || len(p.Options) == 0 {
		return nil
	}
	root, err := yamlfile.Read(p.Source)
	if err != nil {
		return err
	}
	var first error
	for _, impl := range impls {
		if _, err := impl.With(p.Options); err == nil {
			return nil
		} else if len(p.Lacking(impl)) > 0 {
			continue
		}
		for _, at := range root.At("options").Items() {
			if _, err := impl.With(map[string]string{at.Key(): at.Text()}); err != nil {
				first = cmp.Or(first, at.Errorf("%w", err))
			}
		}
	}
	return first
}
