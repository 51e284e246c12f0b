package topology

import (
	"os"
	"path/filepath"
)

// PackageManager is the command that installs packages in a root file system: "dnf" on Fedora, RHEL
// and their kin, and otherwise "apt-get".
func PackageManager(root string) string {
	has := func(path string) bool {
		_, err := os.Lstat(filepath.Join(root, path)) // a link may lead out of root
		return err == nil
	}
	// Debian can have dnf installed too, but never has Red Hat's release file.
	if has("etc/redhat-release") || !has("usr/bin/apt-get") && (has("usr/bin/dnf") || has("usr/bin/microdnf")) {
		return "dnf"
	}
	return "apt-get"
}
