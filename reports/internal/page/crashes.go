package page

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/reports/internal/result"
)

const (
	crashLimit     = 3
	tracebackLines = 30
	lastLines      = 8
)

// crash is the end of a service that nothing told to end, with what it said.
type crash struct {
	Source string `json:"source"`
	Title  string `json:"title"`
	// Since is the time of the first of the lines, and At that of the exit.
	Since float64  `json:"since"`
	At    float64  `json:"at"`
	Lines []string `json:"lines"`
	// Cut counts the lines that it printed after those.
	Cut int `json:"cut,omitempty"`

	// decides is set if the verdict names it.
	decides bool
}

// crashesOf finds the services that died of a panic or an exception, and those whose exit the verdict or
// the diagnosis speaks of. The one that the verdict names comes first.
func crashesOf(h *history.History, run *result.Run, lines []history.LogLine) (crashes []crash) {
	who := func(e history.ServiceEvent) string { return e.Service + " on " + e.Host + " " }
	rank := func(e history.ServiceEvent) int {
		switch {
		case e.What != history.Exited:
		case strings.Contains(" "+run.Reason, " "+who(e)) && !killed(h, e):
			return 0
		case e.Uncaught != "":
			return 1
		case !killed(h, e) && slices.ContainsFunc(run.Diagnosis, func(c result.Cause) bool { return strings.HasPrefix(c.Text, who(e)) }):
			return 2
		}
		return -1
	}
	exits := slices.DeleteFunc(slices.Clone(h.Services), func(e history.ServiceEvent) bool { return rank(e) < 0 })
	slices.SortStableFunc(exits, func(a, b history.ServiceEvent) int {
		return cmp.Or(rank(a)-rank(b), min(len(b.Uncaught), 1)-min(len(a.Uncaught), 1))
	})
	for _, exit := range exits {
		c := crash{Source: source(exit.Host, exit.Service), Title: text(who(exit) + exit.Detail), Since: ms(exit.At), At: ms(exit.At), decides: rank(exit) == 0}
		if len(crashes) == crashLimit || slices.ContainsFunc(crashes, func(other crash) bool { return other.Source == c.Source }) {
			continue
		}
		quoted, cut := lastWords(lifeOf(h, exit, lines), exit.Uncaught)
		for _, line := range quoted {
			c.Lines, c.Since = append(c.Lines, logText(line)), min(c.Since, ms(line.At))
		}
		if c.Cut = cut; exit.Uncaught != "" && !slices.ContainsFunc(quoted, says(exit.Uncaught)) {
			c.Lines = slices.Insert(c.Lines, 0, text(exit.Uncaught)) // its log was cut, or is gone
		}
		crashes = append(crashes, c)
	}
	return crashes
}

// withoutTail leaves out the end of a crashed service's log, which a verdict quotes. The crash's own lines say more.
func withoutTail(details []string, crashes []crash, lines []history.LogLine) []string {
	if len(crashes) == 0 || !crashes[0].decides {
		return details
	}
	printed := map[string]bool{}
	for _, line := range lines {
		if source(line.Host, line.Service) == crashes[0].Source {
			printed[strings.TrimSpace(string(line.Text))] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(details), func(line string) bool { return printed[strings.TrimSpace(line)] })
}

func killed(h *history.History, exit history.ServiceEvent) bool {
	return slices.ContainsFunc(h.Steps, func(s history.Step) bool {
		return s.Crashes && slices.Contains(s.Hosts, exit.Host) && s.Start <= exit.At && exit.At <= s.End && strings.HasPrefix(exit.Detail, "was killed")
	})
}

// lifeOf returns the lines of the one process that an exit ended.
func lifeOf(h *history.History, exit history.ServiceEvent, lines []history.LogLine) (life []history.LogLine) {
	var began time.Duration
	for _, e := range h.Services {
		if e.Host == exit.Host && e.Service == exit.Service && e.At < exit.At && (e.What == history.Exited || e.What == history.Stopped) {
			began = e.At
		}
	}
	for _, line := range lines {
		if line.Host == exit.Host && line.Service == exit.Service && began < line.At && line.At <= exit.At {
			life = append(life, line)
		}
	}
	return life
}

func says(words string) func(history.LogLine) bool {
	return func(line history.LogLine) bool { return bytes.Contains(line.Text, []byte(words)) }
}

// lastWords quotes a panic from its first line on, and a traceback up to its last. Of any other end it quotes the last lines.
func lastWords(life []history.LogLine, uncaught string) (quoted []history.LogLine, cut int) {
	at := len(life) - 1
	for at >= 0 && !says(uncaught)(life[at]) {
		at--
	}
	if at < 0 || uncaught == "" {
		return life[max(0, len(life)-lastLines):], 0
	}
	first := at
	for first > 0 && bytes.HasPrefix(life[first-1].Text, []byte(" ")) {
		first--
	}
	if first < at {
		first = max(0, first-1, at+1-tracebackLines) // the line above the frames is the traceback's heading
	}
	end := min(len(life), first+tracebackLines)
	return life[first:end], len(life) - end
}
