package suites_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

func TestAJobRunsAgainOnlyIfItsScriptHasChanged(t *testing.T) {
	onlyInFull(t)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	manifest := writeFile(t, "cached.yaml", `extends: l2pop
groups:
  - name: control
    setup: [{name: stamp, run: [sh, ./stamp.sh], cache: /var/lib/stamp}]
`)
	stampOf := func(script string) string {
		t.Helper()
		if err := os.WriteFile(filepath.Join(filepath.Dir(manifest), "stamp.sh"), []byte(script), 0o644); err != nil {
			t.Fatal(err)
		}
		o := reconverge(t, "shell", "--impl", manifest, "--nodes", "2", "on", "control", "cat", "/var/lib/stamp/made")
		o.expect(t, 0, "made at ")
		return regexp.MustCompile(`made at \d+`).FindString(o.output)
	}
	const script = "mkdir /var/lib/stamp; date '+made at %s%N' >/var/lib/stamp/made\n"

	first := stampOf(script)
	if again := stampOf(script); again != first {
		t.Errorf("the job ran again: %s, then %s", first, again)
	}
	if stampOf("true; "+script) == first {
		t.Error("another script got the first one's folder")
	}
}
