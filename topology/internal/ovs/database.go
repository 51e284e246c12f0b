package ovs

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
)

const emptyDatabase = "/run/empty-conf.db"

// Describe is the command whose result Description reads. ovsdb-tool knows where its own schema is. It
// calls nothing else, which a small image may lack.
var Describe = []string{"/bin/sh", "-ec", `ovsdb-tool create "$0"; ovsdb-tool schema-version; ovsdb-tool --version`, emptyDatabase}

// Description reads the output of Describe, and takes the file that it has left. It runs inside the host.
func Description(output []byte) (version Version, schemaVersion string, empty []byte, err error) {
	first, rest, _ := bytes.Cut(output, []byte("\n"))
	second, _, _ := bytes.Cut(rest, []byte("\n"))
	empty, err = os.ReadFile(emptyDatabase)
	return ParseVersion(second), string(first), empty, errors.Join(err, os.Remove(emptyDatabase))
}

// HasSchemaOf compares Database with an empty one. The first line holds the checksum of the schema, so
// this spares most starts the time of Convert.
func HasSchemaOf(empty []byte) (bool, error) {
	file, err := os.Open(Database)
	if err != nil {
		return false, err
	}
	defer file.Close()
	line, err := bufio.NewReader(file).ReadSlice('\n')
	return err == nil && bytes.HasPrefix(empty, line), nil
}

// Convert is the command that gives the database the installed schema. As with ovs-ctl, one that cannot
// be read is left for the server to complain of, and one that cannot be converted makes way for an empty one.
var Convert = []string{"/bin/sh", "-ec", `[ "$(ovsdb-tool needs-conversion "$0")" = yes ] || exit 0
	cp "$0" "$0.backup$(ovsdb-tool db-version "$0")"
	ovsdb-tool compact "$0" || true
	ovsdb-tool convert "$0" || { rm "$0"; ovsdb-tool create "$0"; }`, Database}

// Identity is what ovs-ctl records of a switch.
type Identity struct {
	SystemID string
	// Configured is set if someone has put SystemID into SystemIDFile. A made-up one yields to what is in the database.
	Configured    bool
	Hostname      string
	Version       Version
	SchemaVersion string
}

// Record is the arguments of ovs-vsctl that write it to the database. "add" leaves a key that exists.
func (i Identity) Record() []string {
	args := []string{
		"--", "add", "Open_vSwitch", ".", "external_ids", fmt.Sprintf("system-id=%q", i.SystemID), fmt.Sprintf("hostname=%q", i.Hostname),
		"--", "set", "Open_vSwitch", ".", fmt.Sprintf("external_ids:rundir=%q", RunDir),
		fmt.Sprintf("ovs_version=%q", i.Version), fmt.Sprintf("db_version=%q", i.SchemaVersion),
	}
	if i.Configured {
		args = append(args, fmt.Sprintf("external_ids:system-id=%q", i.SystemID))
	}
	return args
}
