package known

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/reports"
)

// leastChecksum is how many digits of a checksum tell a build.
const leastChecksum = 8

// epoch is what a package's version may begin with.
var epoch = regexp.MustCompile(`^\d+:`)

// otherVersion says how a run's build differs from those that the entry holds for, or is empty.
func (e entry) otherVersion(components []reports.Component) string {
	for _, name := range slices.Sorted(maps.Keys(e.Versions)) {
		wanted := e.Versions[name]
		at := slices.IndexFunc(components, func(c reports.Component) bool {
			option, _, _ := strings.Cut(c.Name, "=")
			return name == option || name == path.Base(c.Name)
		})
		if at < 0 {
			return fmt.Sprintf("it holds for %s %s, and what was tested has no %[1]s", name, strings.Join(wanted, " or "))
		}
		if c := components[at]; !slices.ContainsFunc(wanted, func(version string) bool { return isVersion(c, version) }) {
			has := c.Version
			if has == "" {
				has = fmt.Sprintf("%.*s", leastChecksum, c.SHA256)
			}
			return fmt.Sprintf("it holds for %s %s, and this is %s", name, strings.Join(wanted, " or "), has)
		}
	}
	return ""
}

// isVersion lets 3.1 stand for 3.1.0-2, and not for 3.10.
func isVersion(c reports.Component, wanted string) bool {
	if len(wanted) >= leastChecksum && strings.HasPrefix(c.SHA256, strings.ToLower(wanted)) {
		return true
	}
	rest, begins := strings.CutPrefix(epoch.ReplaceAllString(c.Version, ""), epoch.ReplaceAllString(wanted, ""))
	return begins && (rest == "" || strings.ContainsAny(rest[:1], ".-+~_ "))
}
