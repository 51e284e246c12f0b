package suites_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

const shellnet = "../examples/shellnet/manifest.yaml"

func textOf(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestTheManifestOfInitRunsAsItStands(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "new")
	manifest := filepath.Join(folder, "my-sdn.yaml")
	reconverge(t, "init", folder).expect(t, 0, "--impl "+manifest)
	if full() {
		results(t, "run", "--impl", manifest).expect(t, 0, "PASS ovs/restart")
	} else {
		results(t, "run", "ovs/flows-deleted", "--impl", manifest).expect(t, 0, "1 passed")
	}
}

func TestTheManifestOfInitSurvivesADetachAmidItsRound(t *testing.T) {
	onlyInFull(t)
	folder := t.TempDir()
	reconverge(t, "init", folder).expect(t, 0)
	const write, rest = `ovs-vsctl --timeout=2 "$@"`, "while sleep 0.5"
	manifest := readFile(t, filepath.Join(folder, "my-sdn.yaml"))
	if !strings.Contains(manifest, write) || !strings.Contains(manifest, rest) {
		t.Fatalf("the agent's round has changed:\n%s", manifest)
	}
	// This agent is nearly always between reading its workloads and writing their ports.
	slow := strings.NewReplacer(write, "sleep 0.5; "+write, rest, "while true").Replace(manifest)
	results(t, "run", "workload/overtaken", "--impl", writeFile(t, "slow.yaml", slow)).expect(t, 0, "1 passed")
}

func TestInitOverwritesNothing(t *testing.T) {
	mine := writeFile(t, "my-sdn.yaml", "mine")
	for _, arg := range []string{mine, filepath.Dir(mine)} {
		reconverge(t, "init", arg).expect(t, 2, "exists")
	}
	if text := textOf(t, mine); text != "mine" {
		t.Errorf("the file now holds %q", text)
	}
}

func TestAServiceThatNeverGetsReadyShowsItsLog(t *testing.T) {
	manifest := writeFile(t, "mute.yaml", `extends: l2pop
groups:
  - name: node
    services:
      - name: agent
        run: echo "cannot reach $((6000 + 653))"; sleep 60
        ready: {log: ^ready, timeout: 1s}
`)
	results(t, "run", "ovs/restart", "--impl", manifest, "--nodes", "2").expect(t, 3, "agent", "cannot reach 6653")
}

// blocks returns a page's code blocks in a language, which may be none.
func blocks(t *testing.T, page, language string) (found []string) {
	t.Helper()
	for _, block := range regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```").FindAllStringSubmatch(textOf(t, page), -1) {
		if block[1] == language {
			found = append(found, block[2])
		}
	}
	return found
}

// It types the page's commands in a copy of the checkout's examples. A block that holds no commands
// is what the one before it prints.
func TestTheTutorialWorksAsPrinted(t *testing.T) {
	top := t.TempDir()
	if err := os.CopyFS(filepath.Join(top, "examples"), os.DirFS("../examples")); err != nil {
		t.Fatal(err)
	}
	all := blocks(t, "../docs/tutorial.md", "")
	if len(all) < 5 {
		t.Fatalf("the page has the blocks %q", all)
	}
	for i, block := range all {
		if !strings.HasPrefix(block, "reconverge ") {
			continue
		}
		var printed string
		if i+1 < len(all) && !strings.HasPrefix(all[i+1], "reconverge ") {
			printed = all[i+1]
		}
		for line := range strings.Lines(strings.ReplaceAll(block, "\\\n", "")) {
			args := strings.Fields(line)[1:]
			t.Run(strings.Join(args[:min(2, len(args))], " "), func(t *testing.T) {
				if args[0] == "verify" || slices.Contains(args, "--label-filter") {
					onlyInFull(t)
				}
				cmd := command(args...)
				cmd.Dir = top
				o, err := execute(cmd)
				if err != nil {
					t.Fatal(err)
				}
				o.expectPrinted(t, printed)
			})
		}
	}
}

// expectPrinted holds the output against a page's, in which "..." ends what is shown.
func (o outcome) expectPrinted(t *testing.T, printed string) {
	t.Helper()
	code := 0
	if strings.HasPrefix(printed, "FAIL") {
		code = 1
	}
	shown, _, _ := strings.Cut(printed, "  ...")
	o.expect(t, code, strings.Split(shown, "\n")...)
}

// A block of a page that follows a link to a file, and a colon, must be a part of that file.
func TestTheTutorialQuotesTheTestedExamples(t *testing.T) {
	quotation := regexp.MustCompile("\\]\\((\\.\\./[^)]+)\\)[^\\[`]*:\n\n```\\w+\n((?s).*?)```")
	quotations := quotation.FindAllStringSubmatch(textOf(t, "../docs/tutorial.md"), -1)
	if len(quotations) < 2 {
		t.Errorf("the tutorial quotes %d files", len(quotations))
	}
	for _, q := range quotations {
		if !strings.Contains(textOf(t, q[1]), q[2]) {
			t.Errorf("the tutorial quotes what %s does not hold:\n%s", q[1], q[2])
		}
	}
}

// The module consists of the page's blocks.
func TestAnotherModuleImportsTheSuiteAsPrinted(t *testing.T) {
	onlyInFull(t)
	checkout, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	// It borrows this module's requirements and checksums, so all that it needs is in the cache.
	const module = "github.com/reconverge/reconverge"
	_, requirements, _ := strings.Cut(textOf(t, "../go.mod"), module)
	files := fstest.MapFS{
		"go.mod": {Data: fmt.Appendf(nil, "module example.com/importer\n%srequire %s v0.0.0\nreplace %[2]s => %q\n", requirements, module, checkout)},
		"go.sum": {Data: []byte(textOf(t, "../go.sum"))},
	}
	for i, block := range blocks(t, "../docs/go.md", "go") {
		files[fmt.Sprintf("block%d_test.go", i)] = &fstest.MapFile{Data: []byte(block)}
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("go", "test", "-vet=off", "-count=1", "-v", ".", "-ginkgo.no-color", "-ginkgo.focus", "ovs/restart$|mine/")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOPROXY=off", "GOWORK=off")
	o, err := execute(cmd)
	if err != nil {
		t.Fatal(err)
	}
	o.expect(t, 0, "2 Passed | 0 Failed")
}
