package manual

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const top = "../../../"

var (
	fencedBlock  = regexp.MustCompile("(?s)```.*?```")
	markdownLink = regexp.MustCompile(`\]\(([^):]+)\)`)
	namedPage    = regexp.MustCompile(`\bdocs/[\w/-]+\.md(#[\w-]+)?`)
	headingLine  = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor  = regexp.MustCompile(`[^\w -]`)
)

// The links in the steps' descriptions are seen in the tables that are made from them.
func TestEveryLinkIntoTheRepositoryResolves(t *testing.T) {
	for _, file := range sourceFiles(t) {
		text := textOf(file)
		targets := namedPage.FindAllString(text, -1)
		if path.Ext(file) == ".md" {
			for _, link := range markdownLink.FindAllStringSubmatch(fencedBlock.ReplaceAllString(text, ""), -1) {
				if strings.HasPrefix(link[1], "#") {
					targets = append(targets, file+link[1])
				} else {
					targets = append(targets, path.Join(path.Dir(file), link[1]))
				}
			}
		}
		for _, target := range targets {
			page, anchor, _ := strings.Cut(target, "#")
			if _, err := os.Stat(top + page); err != nil {
				t.Errorf("%s: %v", file, err)
			} else if anchor != "" && !slices.Contains(anchorsOf(textOf(page)), anchor) {
				t.Errorf("%s: %s has no heading for #%s", file, page, anchor)
			}
		}
	}
}

// sourceFiles leaves out what a build or a run puts in the checkout, and the stored results of earlier releases.
func sourceFiles(t *testing.T) []string {
	files := []string{"README.md", "CHANGELOG.md", "Makefile", "Dockerfile", ".golangci.yml"}
	for _, folder := range []string{"docs", "examples", "fixtures", "known-issues", "reports", "runner", "scripts", "suites", "topology"} {
		err := fs.WalkDir(os.DirFS(top), folder, func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.Name() == "testdata":
				return fs.SkipDir
			case entry.Type().IsRegular():
				files = append(files, name)
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return files
}

// anchorsOf names a page's headings as GitHub does.
func anchorsOf(page string) (anchors []string) {
	for _, heading := range headingLine.FindAllStringSubmatch(fencedBlock.ReplaceAllString(page, ""), -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return anchors
}

func textOf(file string) string { return string(must(os.ReadFile(top + file))) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
