package suites_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/suites"
)

const ciExamples = "../examples/ci/"

// pipeline is what a CI system would make of an example.
type pipeline struct {
	shards int
	// variables are those that the system gives its nth job, counted from 0.
	variables    func(n int) []string
	shard, merge string
}

// rehearse runs the scripts on an implementation whose labs break at once, which is quick, and is
// the case that a pipeline must not lose.
func (p pipeline) rehearse(t *testing.T) {
	t.Helper()
	impl := writeFile(t, "broken.yaml", "groups: [{name: node, setup: [{run: exit 1}]}]\nworkloads: {attach: [exit 1]}\n")
	bin, workspace := t.TempDir(), t.TempDir()
	self, err := os.Executable()
	if err := errors.Join(err, os.Symlink(self, filepath.Join(bin, commandName))); err != nil {
		t.Fatal(err)
	}
	sh := func(script string, variables ...string) outcome {
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir, cmd.Env = workspace, slices.Concat(variables, []string{"IMPL=" + impl, "PATH=" + bin + ":" + os.Getenv("PATH")})
		o, err := execute(cmd)
		if err != nil {
			t.Fatal(err)
		}
		return o
	}
	for n := range p.shards {
		if n == p.shards-1 {
			sh(p.merge).expect(t, 2, fmt.Sprintf("shard %d of %[1]d is missing", p.shards))
		}
		sh(p.shard, p.variables(n)...).expect(t, 3, "ERROR")
	}
	sh(p.merge).expect(t, 3, "ERROR")
	merged, err := reports.Open(filepath.Join(workspace, "merged"))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := len(merged.Result.Runs), len(suites.All()); got != want {
		t.Errorf("the merged result has %d runs of %d scenarios", got, want)
	}
}

func readExample(t *testing.T, name string) []byte {
	t.Helper()
	text, err := os.ReadFile(ciExamples + name)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// documents decodes each YAML document of an example.
func documents[T any](t *testing.T, name string) (all []T) {
	t.Helper()
	for decoder := yaml.NewDecoder(bytes.NewReader(readExample(t, name))); ; {
		var document T
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return all
		} else if err != nil {
			t.Fatal(err)
		}
		all = append(all, document)
	}
}

func accepts(t *testing.T, checker *exec.Cmd) {
	t.Helper()
	if output, err := checker.CombinedOutput(); err != nil {
		t.Errorf("%s: %v\n%s", checker, err, output)
	}
}

func TestGitHubActionsExample(t *testing.T) {
	accepts(t, exec.Command(filepath.Join(kubeTools(t), "actionlint"), ciExamples+"github-actions.yaml"))

	type job struct {
		If        string
		Container yaml.Node
		Strategy  struct {
			FailFast *bool `yaml:"fail-fast"`
			Matrix   struct{ Shard []string }
		}
		Steps []struct{ Run, If string }
	}
	workflow := documents[struct {
		Env  map[string]string
		Jobs struct{ Shard, Report job }
	}](t, "github-actions.yaml")[0]
	jobs, strategy := workflow.Jobs, workflow.Jobs.Shard.Strategy
	if strategy.FailFast == nil || *strategy.FailFast || jobs.Shard.Steps[3].If != "always()" || jobs.Report.If != "always()" {
		t.Error("a failed shard would not be merged")
	}
	var container struct{ Volumes []string }
	if err := jobs.Shard.Container.Decode(&container); err != nil {
		t.Fatal(err)
	}
	if workflow.Env["DATAPATH"] != "kernel" || jobs.Shard.Steps[1].Run != "modprobe openvswitch" || !slices.Contains(container.Volumes, "/lib/modules:/lib/modules:ro") {
		t.Error("the shards would not have the kernel's datapath")
	}
	// A test loads no module.
	shards := strategy.Matrix.Shard
	pipeline{
		shards: len(shards), shard: jobs.Shard.Steps[2].Run, merge: jobs.Report.Steps[1].Run,
		variables: func(n int) []string {
			return []string{"SHARD=" + shards[n], fmt.Sprint("SHARDS=", len(shards)), "DATAPATH=userspace"}
		},
	}.rehearse(t)
}

func TestGitLabExample(t *testing.T) {
	type job struct {
		Parallel  int
		When      string
		Script    []string
		Artifacts struct{ When string }
	}
	jobs := documents[struct{ Shard, Report job }](t, "gitlab-ci.yaml")[0]
	if jobs.Shard.Artifacts.When != "always" || jobs.Report.When != "always" {
		t.Error("a failed shard would not be merged")
	}
	pipeline{
		shards: jobs.Shard.Parallel, shard: strings.Join(jobs.Shard.Script, "\n"), merge: strings.Join(jobs.Report.Script, "\n"),
		variables: func(n int) []string {
			return []string{fmt.Sprint("CI_NODE_INDEX=", n+1), fmt.Sprint("CI_NODE_TOTAL=", jobs.Shard.Parallel)}
		},
	}.rehearse(t)
}

func TestJenkinsExample(t *testing.T) {
	compiler := exec.Command("groovyc", "-d", t.TempDir(), ciExamples+"Jenkinsfile")
	java, err := filepath.EvalSymlinks("/usr/bin/java")
	if err := errors.Join(err, compiler.Err); err != nil {
		lacking(t, "the package groovy is not installed: "+err.Error())
	}
	// Debian's launcher finds only the package default-jre by itself.
	compiler.Env = append(os.Environ(), "JAVA_HOME="+strings.TrimSuffix(java, "/bin/java"))
	accepts(t, compiler)

	parts := regexp.MustCompile(`(?s)def shards = (\d+).*catchError \{\s*sh '(.*?)'.*catchError \{\s*sh '(.*?)'`).
		FindStringSubmatch(string(readExample(t, "Jenkinsfile")))
	if parts == nil {
		t.Fatal("it lacks the number of shards, or a script whose failure is caught")
	}
	shards, _ := strconv.Atoi(parts[1])
	pipeline{
		shards: shards, shard: parts[2], merge: parts[3],
		variables: func(n int) []string { return []string{fmt.Sprint("SHARD=", n+1), "SHARDS=" + parts[1]} },
	}.rehearse(t)
}

func TestIndexedJobExample(t *testing.T) {
	// The API server is a lab's, and so in a network namespace of its own.
	dryRun := command("shell", "--impl", kubenet(t), "--nodes", "2", "--workloads", "1",
		"kubectl", "create", "--dry-run=server", "--validate=strict", "--filename=-")
	dryRun.Stdin = bytes.NewReader(readExample(t, "indexed-job.yaml"))
	o, err := execute(dryRun)
	if err != nil {
		t.Fatal(err)
	}
	o.expect(t, 0, "results created (server dry run)", "shards created (server dry run)", "report created (server dry run)")

	type container struct {
		Command []string
		Env     []struct{ Name, Value string }
	}
	objects := documents[struct {
		Spec struct {
			Completions int
			Template    struct {
				Spec struct{ Containers []container }
			}
		}
	}](t, "indexed-job.yaml")
	shard, merge := objects[1].Spec.Template.Spec.Containers[0], objects[2].Spec.Template.Spec.Containers[0]
	pipeline{
		shards: objects[1].Spec.Completions, shard: shard.Command[2], merge: merge.Command[2],
		variables: func(n int) []string {
			variables := []string{fmt.Sprint("JOB_COMPLETION_INDEX=", n)}
			for _, v := range shard.Env {
				variables = append(variables, v.Name+"="+v.Value)
			}
			return variables
		},
	}.rehearse(t)
}
