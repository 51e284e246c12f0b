package scenariofile

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/onsi/ginkgo/v2/types"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/fixtures/yamlfile"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/selector"
)

const maxIDLength = 200

// check returns the first mistake that the types of the keys do not rule out.
func check(root yamlfile.Node, p plan.Plan) error {
	return cmp.Or(
		checkNames(root, p),
		checkNeeds(root.At("needs"), p.Needs),
		checkNeeds(root.At("optional"), p.Optional),
		checkSize(root.At("lab"), p.Lab),
		checkSettings(root, p),
		checkSteps(root, p),
	)
}

func checkNames(root yamlfile.Node, p plan.Plan) error {
	if len(p.ID) > maxIDLength || strings.TrimSpace(p.ID) != p.ID || strings.ContainsFunc(p.ID, unicode.IsControl) {
		return root.At("id").Errorf("id: it must be one line of at most %d bytes, with no space at either end", maxIDLength)
	}
	for i, label := range p.Labels {
		if _, err := types.ValidateAndCleanupLabel(label, types.CodeLocation{}); err != nil {
			return root.At("labels", i).Errorf("labels: no filter could select %.60q; a label is not empty, and has none of &|!,()/", label)
		}
	}
	return nil
}

// The kinds of need, by what follows their colon.
var (
	bareNeeds   = []string{"ovs", "state", "certificates", "pool", "tenants", "node-removal", "chosen-ip", "chosen-mac", "lab-namespaces", "mobile-ip", "shared-subnet", "netem", "standby", "ovs@gateways", "leader", "spare", "majority"}
	namedNeeds  = []string{"role", "config", "operation", "feature", "link", "group", "option", "outlives"}
	listedNeeds = append([]string{
		"path:local", "path:cross", "path:host", "datapath:kernel", "datapath:userspace", "owns:underlay", "owns:management", "owns:external",
	}, fixtures.OfferNeeds()...)
)

func checkNeeds(at yamlfile.Node, needs []fixtures.Need) error {
	for i, need := range needs {
		kind, name, named := strings.Cut(string(need), ":")
		if !named {
			name = kind // "l2population" is nearest to "feature:l2population"
		}
		choices := slices.Concat(bareNeeds, listedNeeds)
		if slices.Contains(namedNeeds, kind) && (!named || name == "") {
			return at.At(i).Errorf("%s: %s wants a name, as in %s:NAME", at.Key(), kind, kind)
		}
		for _, kind := range namedNeeds {
			if named || kind == "feature" {
				choices = append(choices, kind+":"+strings.TrimSpace(name))
			}
		}
		if !slices.Contains(choices, string(need)) {
			return at.At(i).Errorf("unknown need %.60q%.300s", need, yamlfile.Hint(string(need), choices))
		}
	}
	return nil
}

// nodes is how many the lab starts with, unless the command line says otherwise.
func nodes(size plan.Size) int { return cmp.Or(len(size.Layout), size.Nodes, plan.DefaultNodes) }

func checkSize(at yamlfile.Node, size plan.Size) error {
	between := func(key string, value int, allowed plan.Range) error {
		if at.At(key).Kind() == yamlfile.Null || allowed.Has(value) {
			return nil
		}
		return at.At(key).Errorf("%s must be %s, not %d", key, allowed, value)
	}
	if err := cmp.Or(
		between("nodes", size.Nodes, plan.NodeRange),
		between("workloads", size.Workloads, plan.WorkloadRange),
		between("tenants", size.Tenants, plan.WorkloadRange),
	); err != nil {
		return err
	}
	if size.Target != "" {
		if n := selector.NodeNumber(size.Target); n == 0 || n > nodes(size) {
			return at.At("target").Errorf("target must be from node-1 to node-%d, not %.60q", nodes(size), size.Target)
		}
	}
	return checkLayout(at.At("layout"), size)
}

func checkLayout(at yamlfile.Node, size plan.Size) error {
	switch count := len(size.Layout); {
	case size.Layout == nil:
		return nil
	case !plan.NodeRange.Has(count):
		return at.Errorf("layout must list %s nodes, not %d", plan.NodeRange, count)
	case size.Nodes != 0 && size.Nodes != count:
		return at.Errorf("layout lists %d nodes, but nodes is %d", count, size.Nodes)
	case size.Workloads != 0:
		return at.Errorf("layout and workloads both count the workloads; give one of them")
	}
	for i, count := range size.Layout {
		if !plan.LayoutRange.Has(count) {
			return at.At(i).Errorf("layout: a node has %s workloads, not %d", plan.LayoutRange, count)
		}
	}
	return nil
}

func checkSettings(root yamlfile.Node, p plan.Plan) error {
	for _, at := range root.At("options").Items() {
		if strings.Contains(at.Key()+at.Text(), ",") {
			return at.Errorf("options: neither a name nor a value can hold a comma")
		}
	}
	for _, at := range root.At("bounds").Items() {
		if p.Bounds[at.Key()] == 0 {
			return at.Errorf("bounds: %s must be longer than 0", at.Key())
		}
	}
	return nil
}
