// Package manual lets a test keep a table under docs/ in step with the code that has its facts.
package manual

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// KeepTables holds the tables of a page to the given rows, or with update writes them. The table NAME is
// the one below the line <!-- generated: NAME -->. Its header belongs to the page.
func KeepTables(t *testing.T, path string, update bool, tables map[string][]string) {
	t.Helper()
	stored, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	page := string(stored)
	for name, rows := range tables {
		table := regexp.MustCompile(`<!-- generated: ` + regexp.QuoteMeta(name) + ` -->\n\|.*\n\|[-|]+\n((?:\|.*\n)*)`)
		at := table.FindStringSubmatchIndex(page)
		if at == nil {
			t.Fatalf("%s has no table below <!-- generated: %s -->", path, name)
		}
		page = page[:at[2]] + strings.Join(rows, "\n") + "\n" + page[at[3]:]
	}
	if page == string(stored) {
		return
	}
	if !update {
		t.Errorf("%s is out of date; run make docs", path)
	} else if err := os.WriteFile(path, []byte(page), 0o644); err != nil {
		t.Fatal(err)
	}
}
