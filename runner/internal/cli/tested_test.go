package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/pool"
)

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestALabelHoldsNoMoreOfAPathThanItMust(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "arch=amd64,build-41")
	named := write(t, dir+"/manifest.yaml", "name: mine\nextends: cni\n")
	old, fixed := write(t, dir+"/old/sdn.yaml", "extends: cni\n"), write(t, dir+"/new/sdn.yaml", "extends: cni\n")
	list := write(t, dir+"/my.conflist", "{}")
	for want, specs := range map[string][]string{
		"cni l2pop,tunnel=gre":                  {"cni", "l2pop,tunnel=gre"},
		"mine,ovs=on sdn.yaml":                  {named + ",ovs=on", old},
		"old/sdn.yaml new/sdn.yaml":             {old, fixed},
		"cni,config=my.conflist,host-paths=off": {"cni,config=" + list + ",host-paths=off"},
	} {
		impls, err := loadAll(specs)
		if err != nil {
			t.Fatal(err)
		}
		tested, err := identify(impls)
		var got []string
		for _, impl := range tested {
			got = append(got, cmp.Or(impl.Label, impl.Name))
		}
		if err != nil || !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("got %q and %v, want %s", got, err, want)
		}
	}
}

func TestWhatAManifestLacksIsListed(t *testing.T) {
	impls, err := loadAll([]string{"cni,host-paths=off"})
	if err != nil {
		t.Fatal(err)
	}
	tested, err := identify(impls)
	if got := strings.Join(tested[0].Uncovered, "\n"); err != nil || !strings.Contains(got, "a node and a workload") || !strings.Contains(got, "tenants") || strings.Contains(got, "two nodes") {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestEachOfferThatAManifestLacksIsListed(t *testing.T) {
	impls, err := loadAll([]string{"l2pop", "cni"})
	if err != nil {
		t.Fatal(err)
	}
	listed := func(impl int) []string {
		lines := uncovered(impls[impl])
		return strings.Split(strings.TrimPrefix(lines[len(lines)-1], "offers: the manifest lacks "), ", ")
	}
	for _, need := range fixtures.OfferNeeds() {
		if key := strings.TrimPrefix(need, "offer:"); slices.Contains(listed(0), key) == (strings.Contains(key, ".") || key == "migration") {
			t.Errorf("for %s, a manifest that offers only migration lists %q", key, listed(0))
		}
	}
	if got := listed(1); slices.Contains(got, "way-out") || !slices.Contains(got, "way-out.set-mtu") || !slices.Contains(got, "services") {
		t.Errorf("one with a way out lists %q", got)
	}
}

func TestAFileIsKnownByItsChecksum(t *testing.T) {
	builtin := []pool.Scenario{{Plan: plan.Plan{ID: "ovs/restart"}}}
	for id, shadows := range map[string]bool{"OVS/restart": true, "ovs/mine": false} {
		found, err := selectScenarios(builtin, []string{write(t, t.TempDir()+"/a.yaml", "id: "+id+"\nsteps: [restart-ovs, converge]\n")})
		if err != nil || found[0].File.Shadows != shadows || len(found[0].File.SHA256) != 64 {
			t.Errorf("%s: got %+v and %v", id, found, err)
		}
	}
}
