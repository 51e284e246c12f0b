package intercept

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var (
	// UUIDs, whole or cut to fit a link's name, container IDs, and the random
	// parts of veth names and of Go's temporary files.
	randomID = regexp.MustCompile(`[0-9a-f]{8,}(-[0-9a-f]{2,}\b)*|[0-9]{6,}`)
	// Docker's veth names are too short for that.
	shortVeth = regexp.MustCompile(`\bveth[0-9a-f]{7}\b`)
	mac       = regexp.MustCompile(`\b[0-9a-f]{2}(:[0-9a-f]{2}){5}\b`)
)

// stable replaces what would differ in the next run, or could not be typed.
func stable(name string) string {
	name = strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return '?'
		}
		return r
	}, name)
	name = shortVeth.ReplaceAllString(mac.ReplaceAllString(name, "<mac>"), "veth<id>")
	return strings.TrimSpace(randomID.ReplaceAllString(name, "<id>"))
}

func sortedStable(parts []string) []string {
	for i, part := range parts {
		parts[i] = stable(part)
	}
	slices.Sort(parts)
	return slices.Compact(parts)
}

// summary names a change of many parts by the first few.
func summary(parts []string) string {
	const shown = 3
	name := stable(strings.Join(parts[:min(shown, len(parts))], ", "))
	if len(parts) > shown {
		name += fmt.Sprintf(" and %d more", len(parts)-shown)
	}
	return name
}
