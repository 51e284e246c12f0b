package suites_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/runner"
	"github.com/reconverge/reconverge/suites"
)

// commandName is the argv[0] under which the test binary is the reconverge command.
const commandName = "reconverge"

// scratch is a folder that outlives single tests, for results that several of them share.
var scratch string

func TestMain(m *testing.M) {
	runner.Dispatch()
	if filepath.Base(os.Args[0]) == commandName {
		runner.Main(suites.All())
	}
	var err error
	if scratch, err = os.MkdirTemp("", "reconverge-test-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	_ = os.RemoveAll(scratch)
	os.Exit(code)
}

// full reports whether this is "make test-full".
func full() bool { return os.Getenv("RECONVERGE_FULL") != "" }

// onlyInFull skips a test that does not fit the time of "make test".
func onlyInFull(t *testing.T) {
	t.Helper()
	if !full() {
		t.Skip("runs in make test-full")
	}
}

// needRoot skips a test that a user namespace cannot carry. In CI that is a failure.
func needRoot(t *testing.T) {
	t.Helper()
	switch {
	case os.Geteuid() == 0:
	case os.Getenv("CI") != "":
		t.Fatal("this test needs root")
	default:
		t.Skip("this test needs root")
	}
}

// command is the reconverge command, not yet started.
func command(args ...string) *exec.Cmd {
	self, err := os.Executable()
	return &exec.Cmd{Path: self, Args: append([]string{commandName}, args...), Err: err}
}

// outcome is what a command left.
type outcome struct {
	code int
	// output is standard output and standard error together.
	output string
	// dir is the result folder, and result is its result.json, for a command that has them.
	dir    string
	result *reports.Result
}

// execute runs a command to its end. An exit code is no error.
func execute(cmd *exec.Cmd) (outcome, error) {
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		err = nil
	}
	return outcome{code: cmd.ProcessState.ExitCode(), output: output.String()}, err
}

// executeInto runs reconverge with --out, and reads the result.
func executeInto(dir string, args ...string) (outcome, error) {
	o, err := execute(command(append(args, "--out", dir)...))
	if err != nil {
		return o, err
	}
	stored, err := reports.Open(dir)
	if err != nil {
		return o, fmt.Errorf("%w\n%s", err, o.output)
	}
	o.dir, o.result = dir, stored.Result
	return o, raceIn(dir)
}

// reconverge runs a command that leaves no result folder, or whose arguments name it.
func reconverge(t *testing.T, args ...string) outcome {
	t.Helper()
	o, err := execute(command(args...))
	if err != nil {
		t.Fatal(err)
	}
	return o
}

// results runs a command such as run or verify into a fresh folder, and checks its JUnit report.
func results(t *testing.T, args ...string) outcome {
	t.Helper()
	o, err := executeInto(filepath.Join(t.TempDir(), "out"), args...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { keepIfFailed(t, o.dir) })
	validateJUnit(t, o.dir)
	return o
}

// keepIfFailed saves a result folder from the removal of the test's own, since a rare failure may not come again.
func keepIfFailed(t *testing.T, dir string) {
	t.Helper()
	if !t.Failed() {
		return
	}
	kept, err := os.MkdirTemp("", "reconverge-failed-")
	if err == nil && os.Rename(dir, filepath.Join(kept, "out")) == nil {
		t.Logf("the result folder is kept in %s", kept)
	}
}

// validateJUnit holds a folder's junit.xml against the schema that JUNIT_XSD names. CI sets it.
func validateJUnit(t *testing.T, dir string) {
	t.Helper()
	if schema := os.Getenv("JUNIT_XSD"); schema != "" {
		if output, err := exec.Command("xmllint", "--noout", "--schema", schema, filepath.Join(dir, "junit.xml")).CombinedOutput(); err != nil {
			t.Errorf("junit.xml is not valid: %v\n%s", err, output)
		}
	}
}

// expect checks the exit code, and that the output holds each of the texts.
func (o outcome) expect(t *testing.T, code int, texts ...string) {
	t.Helper()
	if o.code != code {
		t.Errorf("the exit code is %d, not %d:\n%s", o.code, code, o.output)
	}
	for _, text := range texts {
		if !strings.Contains(o.output, text) {
			t.Errorf("the output lacks %q:\n%s", text, o.output)
		}
	}
}

// writeFile creates a file in a fresh folder, and returns its path.
func writeFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}
