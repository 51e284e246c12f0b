package suites_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// raceIn returns the first report of the race detector in a result folder's logs, which hold what the
// sandbox and the reference programs printed. A race there need not show in any verdict.
func raceIn(dir string) error {
	logs, _ := filepath.Glob(filepath.Join(dir, "evidence", "*", "logs", "*", "*"))
	for _, log := range logs {
		text, err := os.ReadFile(log)
		if err != nil {
			return err
		}
		if at := bytes.Index(text, []byte("WARNING: DATA RACE")); at >= 0 {
			return fmt.Errorf("%s:\n%.8000s", log, text[at:])
		}
	}
	return nil
}

func TestARaceInALabFailsTheTest(t *testing.T) {
	manifest := writeFile(t, "racy.yaml", `
extends: l2pop
groups:
  - name: node
    services:
      - name: racy
        run: "echo 'WARNING: DATA' RACE; exit 66"
        ready: {listen: /run/never, timeout: 2s}
`)
	_, err := executeInto(t.TempDir(), "run", "ovs/restart", "--impl", manifest, "--nodes", "2")
	if err == nil || !strings.Contains(err.Error(), "racy.log") {
		t.Errorf("the race went unseen: %v", err)
	}
}
