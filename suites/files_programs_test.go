package suites_test

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
)

func TestAProgramThatCannotRunInALabIsExplained(t *testing.T) {
	for name, c := range map[string]struct{ entry, want string }{
		"a service outside": {"services: [{name: agent, run: [../bin/agent], ready: {log: ^started}}]", "../bin/agent lies outside"},
		"a job with CRLF":   {"setup: [{run: ./dos}]", "dos:1: the script has CRLF line ends"},
	} {
		t.Run(name, func(t *testing.T) {
			top := filepath.Join(t.TempDir(), "debian,amd64")
			if err := os.CopyFS(top, fstest.MapFS{
				"bin/agent":     {Data: []byte("#!/bin/sh\necho started\nexec sleep 60\n"), Mode: 0o755},
				"test/dos":      {Data: []byte("#!/bin/sh\r\ntrue\r\n"), Mode: 0o755},
				"test/sdn.yaml": {Data: []byte("extends: cni\ngroups:\n  - name: node\n    " + c.entry)},
			}); err != nil {
				t.Fatal(err)
			}
			o := results(t, "run", "node/reboot", "--nodes", "2", "--impl", filepath.Join(top, "test/sdn.yaml"))
			o.expect(t, 3)
			outcome{output: o.result.Runs[0].Reason}.expect(t, 0, c.want)
		})
	}
}
