package cli

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reconverge/reconverge/runner/internal/pool"
)

func init() { register(initCommand) }

//go:embed starters
var starterFiles embed.FS

const firstManifestName = "my-sdn.yaml"

// starter names a manifest in the folder starters.
type starter string

// firstScenario is one that the starter's network passes.
func (s starter) firstScenario() string {
	if s == "ovs" || s == "ovn" {
		return "ovs/restart"
	}
	return "node/reboot"
}

// newFile is a path, and the file of starterFiles that goes there.
type newFile struct{ path, source string }

// files lists the manifest, and then what it refers to.
func (s starter) files(manifest string) []newFile {
	files := []newFile{{manifest, "starters/" + string(s) + ".yaml"}}
	if s == "cni" {
		files = append(files, newFile{filepath.Join(filepath.Dir(manifest), "my-sdn.conflist"), "starters/cni.conflist"})
	}
	return files
}

func initCommand([]pool.Scenario) *cobra.Command {
	var from starter
	cmd := &cobra.Command{
		Use:   "init [FILE.yaml|FOLDER]",
		Short: "Write a commented manifest that runs as it stands, by default " + firstManifestName,
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			path := manifestPath(strings.Join(args, ""))
			written, err := writeAllOrNone(from.files(path))
			if err != nil {
				return err
			}
			advice := fmt.Sprintf("Wrote %s. Try it:\n  reconverge run %s --impl %s\n", strings.Join(written, " and "), from.firstScenario(), quote(path))
			if from == "kubernetes" {
				advice += "If kube-apiserver and etcd are not installed, add ,tools=DIR with the folder that holds them.\n"
			}
			_, err = fmt.Fprint(cmd.OutOrStdout(), advice)
			return err
		},
	}
	cmd.Flags().Var(newChoice(&from, "ovs", "daemon", "cni", "kubernetes", "ovn"), "from",
		"what you have: an agent for OVS, a daemon that programs the kernel, a CNI plugin, a Kubernetes CNI, or OVN")
	return cmd
}

// manifestPath returns a path that --impl cannot take for a built-in name.
func manifestPath(arg string) string {
	if info, err := os.Stat(arg); err == nil && info.IsDir() || err != nil && filepath.Ext(arg) == "" {
		arg = filepath.Join(arg, firstManifestName)
	}
	if filepath.IsLocal(arg) {
		return "./" + filepath.Clean(arg)
	}
	return arg
}

// writeAllOrNone returns the files' paths, quoted for a shell.
func writeAllOrNone(files []newFile) (written []string, err error) {
	for i, file := range files {
		content, err := starterFiles.ReadFile(file.source)
		if err == nil {
			err = writeNew(file.path, content)
		}
		if err != nil {
			for _, earlier := range files[:i] {
				err = errors.Join(err, os.Remove(earlier.path))
			}
			return nil, err
		}
		written = append(written, quote(file.path))
	}
	return written, nil
}

func writeNew(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and is left as it is; name another file or folder", quote(path))
	} else if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
