package cli

import (
	_ "embed"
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

//go:embed init.yaml
var firstManifest []byte

const firstManifestName = "my-sdn.yaml"

func initCommand([]pool.Scenario) *cobra.Command {
	return &cobra.Command{
		Use:   "init [FILE.yaml|FOLDER]",
		Short: "Write a commented manifest that runs as it stands, by default " + firstManifestName,
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			path := manifestPath(strings.Join(args, ""))
			if err := writeNew(path, firstManifest); err != nil {
				return err
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s. Try it:\n  reconverge run ovs/restart --impl %[1]s\n", quote(path))
			return err
		},
	}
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

func writeNew(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and is left as it is; name another file", quote(path))
	} else if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
