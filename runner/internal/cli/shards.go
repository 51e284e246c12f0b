package cli

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/runner/internal/sweep"
)

// splitBy is take for a command that makes its jobs as it goes. choices are whatever decides them
// beside the flags of every lab, so that shards of different commands are not merged. A spare
// shard is one that is known to get no job.
func (f *labFlags) splitBy(impls []*fixtures.Implementation, choices string, spare bool) {
	if f.shard.Of == 0 {
		return
	}
	var names []string
	for _, impl := range impls {
		names = append(names, impl.String())
	}
	slices.Sort(names)
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %v %d %s", names, f.size, f.seed, choices))
	f.split = &reports.Shard{Index: f.shard.Index, Of: f.shard.Of, Whole: fmt.Sprintf("%.8x", sum), Spare: spare}
}

// attachments are the files that sweep and explore keep beside the reports, as report merges them.
type attachments struct {
	files map[string][]byte
	// lines are those of the files that a person reads.
	lines []string
}

// gather must come before the merge, which may move a source aside.
func gather(dirs []string, sources []*reports.Stored, out string) (*attachments, error) {
	a := &attachments{files: map[string][]byte{}}
	var impls, swept, found []string
	for i, source := range sources {
		for _, impl := range source.Result.Implementations {
			if !slices.Contains(impls, impl.Name) {
				impls = append(impls, impl.Name)
			}
		}
		lines, err := a.findings(dirs[i], out)
		if err != nil {
			return nil, fmt.Errorf("the findings in %s: %w", dirs[i], err)
		}
		if len(lines) > 0 && len(sources) > 1 {
			found = append(found, "", "From "+dirs[i]+":")
		}
		found = append(found, lines...)
	}
	for _, impl := range impls {
		if courses := sweep.Recall(impl, sources); len(courses) > 0 {
			swept = append(append(swept, ""), sweep.Lines(impl, courses)...)
		}
	}
	a.add("sweep.md", swept)
	a.add(findingsFile, found)
	return a, nil
}

func (a *attachments) add(file string, lines []string) {
	if len(lines) == 0 {
		return
	}
	a.files[file] = codeBlock(lines)
	for _, line := range lines {
		a.lines = append(a.lines, printable(line))
	}
}

var (
	findingNumber = regexp.MustCompile(`^\d+-`)
	comments      = regexp.MustCompile(`(?m)^#.*\n`)
	// againOfFinding has the quoted or plain path of a finding, and its last element.
	againOfFinding = regexp.MustCompile(`again: reconverge run (?:'.*?findings/([^/']+)'|\S*findings/([^/\s]+))`)
)

// findings takes over a folder's scenario files, and returns its findings.md with their new paths.
func (a *attachments) findings(dir, out string) (lines []string, err error) {
	root, err := os.OpenRoot(dir) // a link in a folder that was passed around must not lead out of it
	if err != nil {
		return nil, err
	}
	defer root.Close()
	text, err := root.ReadFile(findingsFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	files, _ := fs.Glob(root.FS(), "findings/*.yaml") // the pattern is good
	moved := map[string]string{}
	for _, file := range files {
		scenario, err := root.ReadFile(file)
		if err != nil {
			return nil, err
		}
		moved[path.Base(file)] = a.finding(path.Base(file), scenario)
	}
	for line := range strings.Lines(string(text)) {
		line = strings.TrimPrefix(strings.TrimRight(line, "\r\n"), "    ")
		if again := againOfFinding.FindStringSubmatch(line); again != nil && moved[again[1]+again[2]] != "" {
			line = strings.Replace(line, again[0], "again: reconverge run "+quote(filepath.Join(out, moved[again[1]+again[2]])), 1)
		}
		lines = append(lines, line)
	}
	return lines, nil
}

// finding numbers a scenario file anew. Shards that shrank a failure to the same plan share one file.
func (a *attachments) finding(name string, scenario []byte) string {
	for file, other := range a.files {
		if slices.Equal(comments.ReplaceAll(other, nil), comments.ReplaceAll(scenario, nil)) {
			return file
		}
	}
	file := fmt.Sprintf("findings/%02d-%s", len(a.files)+1, findingNumber.ReplaceAllString(name, ""))
	a.files[file] = scenario
	return file
}

func (a *attachments) store(folder *reports.Folder) (err error) {
	for _, file := range slices.Sorted(maps.Keys(a.files)) {
		err = errors.Join(err, folder.Attach(file, a.files[file]))
	}
	return err
}

// codeBlock makes Markdown leave a program's words as they are.
func codeBlock(lines []string) []byte {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(strings.TrimRight("    "+printable(line), " ") + "\n")
	}
	return []byte(text.String())
}
