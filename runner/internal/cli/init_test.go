package cli

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reconverge/reconverge/fixtures"
)

func runInit(args ...string) (string, error) {
	var out strings.Builder
	cmd := initCommand(nil)
	cmd.SetArgs(args)
	cmd.SetOut(&out)
	cmd.SetErr(io.Discard)
	err := cmd.Execute()
	return out.String(), err
}

func TestEachStarterLoadsFromWhereInitSays(t *testing.T) {
	for from, need := range map[string]fixtures.Need{
		"ovs": "ovs", "daemon": "role:agent", "cni": "state", "kubernetes": "role:kube-apiserver", "ovn": "role:ovn-controller",
	} {
		t.Run(from, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "new", "other.yaml")
			if out, err := runInit("--from", from, path); err != nil || !strings.Contains(out, "--impl "+path+"\n") {
				t.Fatalf("it says %q, %v", out, err)
			}
			impl, err := fixtures.Load(path)
			if err != nil {
				t.Fatal(err)
			}
			if add := impl.Lacks(need); add != "" {
				t.Errorf("it lacks %s", add)
			}
		})
	}
}

func TestInitThatIsRefusedWritesNothing(t *testing.T) {
	for from, says := range map[string]string{"cni": "my-sdn.conflist exists", "calico": "kubernetes or ovn"} {
		folder := t.TempDir()
		mine := filepath.Join(folder, "my-sdn.conflist")
		if err := os.WriteFile(mine, []byte("mine"), 0o644); err != nil {
			t.Fatal(err)
		}
		if _, err := runInit("--from", from, folder); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("--from %s: %v", from, err)
		}
		left, _ := os.ReadDir(folder)
		if text, err := os.ReadFile(mine); err != nil || string(text) != "mine" || len(left) != 1 {
			t.Errorf("--from %s leaves %v, and the list holds %q (%v)", from, left, text, err)
		}
	}
}
