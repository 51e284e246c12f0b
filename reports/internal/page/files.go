package page

import (
	"fmt"
	"io/fs"
	"net/url"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/reports/internal/result"
)

const (
	fileLimit    = 40
	logFileLimit = 200
)

// files links to a run's evidence.
type files struct {
	Folder file   `json:"folder"`
	Others []file `json:"others,omitempty"`
	// Logs are named as their sources are.
	Logs    []file `json:"logs,omitempty"`
	LogsCut int    `json:"logsCut,omitempty"`
}

type file struct {
	Name string `json:"name"`
	Href string `json:"href"`
	Size string `json:"size,omitempty"`
}

// titles names the files that a reader looks for, in the order of their use.
var titles = [][2]string{
	{"traces.txt", "traces"}, {"cached-flows.txt", "cached flows"}, {"changes.txt", "what changed"}, {"state-before.txt", "flows and state before"},
	{"state-after.txt", "flows and state after"}, {"capture.pcapng", "packet capture"}, {"capture.pcapng.cut", "its cuts"},
	{"plan.yaml", "plan"}, {"history.json.gz", "history"},
}

// list adds the files that are in the folder.
func (f *files) list(dir fs.FS, run *result.Run) error {
	type ranked struct {
		file
		rank int
	}
	var others, logs []ranked
	err := fs.WalkDir(dir, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		found := ranked{file{text(path), href(run.Evidence + "/" + path), size(info.Size())}, len(titles)}
		if parts := strings.Split(strings.TrimSuffix(path, ".log"), "/"); len(parts) == 3 && parts[0] == "logs" {
			host, _ := url.QueryUnescape(parts[1])
			service, _ := url.QueryUnescape(parts[2])
			if found.Name = source(host, service); slices.Contains(suspects(run), host) {
				found.rank = 0
			}
			logs = append(logs, found)
			return nil
		}
		if i := slices.IndexFunc(titles, func(t [2]string) bool { return t[0] == path }); i >= 0 {
			found.Name, found.rank = titles[i][1], i
		}
		others = append(others, found)
		return nil
	})
	first := func(all []ranked, limit int) (list []file) {
		slices.SortStableFunc(all, func(a, b ranked) int { return a.rank - b.rank })
		for _, r := range all[:min(len(all), limit)] {
			list = append(list, r.file)
		}
		return list
	}
	f.Others, f.Logs, f.LogsCut = first(others, fileLimit), first(logs, logFileLimit), max(0, len(logs)-logFileLimit)
	return err
}

// href leads from the page to a file of its result folder. No name can make it a scheme, a host or a query.
func href(path string) string { return "./" + (&url.URL{Path: path}).EscapedPath() }

func size(bytes int64) string {
	if bytes >= 1e6 {
		return fmt.Sprintf("%.1f MB", float64(bytes)/1e6)
	}
	return fmt.Sprintf("%d kB", (bytes+999)/1000)
}
