package explore

import (
	"bytes"
	"cmp"
	"fmt"
	"time"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/pool"
)

// A sign is something that the implementation did, less what differs each time that it does it.
type sign string

// signsOf lists what the implementation did from the start of one step to that of another, which may be past the last.
func signsOf(o pool.Outcome, from, to int) map[sign]bool {
	h, signs := o.History, map[sign]bool{}
	within := func(at time.Duration) bool {
		return h.Steps[from].Start <= at && (to >= len(h.Steps) || at < h.Steps[to].Start)
	}
	for _, step := range h.Steps[from:min(to, len(h.Steps))] {
		previous := ""
		for _, change := range step.Changes {
			change = gist([]byte(change))
			signs[sign("change "+change)], signs[sign("changes "+previous+", "+change)], previous = true, true, change
		}
	}
	// Orders count within a host only. Those between hosts are mostly chance.
	lived := map[string]string{}
	for _, event := range h.Services {
		if within(event.At) {
			life := fmt.Sprint(event.Service, " ", event.What)
			signs[sign("lives "+lived[event.Host]+", "+life)], lived[event.Host] = true, life
		}
	}
	// A line that answers another program's is an order too, the first time that its program logs it.
	last, said := map[string]history.LogLine{}, map[[2]string]bool{}
	for _, line := range o.Logs {
		if !within(line.At) {
			continue
		}
		text := line.Service + ": " + gist(line.Text)
		if before := last[line.Host]; !said[[2]string{line.Host, text}] && cmp.Or(before.Service, line.Service) != line.Service {
			signs[sign("lines "+before.Service+", "+text)] = true
		}
		signs[sign("line "+text)], said[[2]string{line.Host, text}], last[line.Host] = true, true, line
	}
	return signs
}

// gistWords is how much of a line tells which it is. What follows is mostly data.
const gistWords = 12

// gist keeps a text's first words, but for those that have a digit or could be hexadecimal: times, ids and addresses.
func gist(text []byte) string {
	var words [][]byte
	for word := range bytes.FieldsFuncSeq(text, func(r rune) bool { return !isWordy(r) }) {
		if !bytes.ContainsAny(word, "0123456789") && len(bytes.Trim(word, "abcdefABCDEF-")) > 0 {
			if words = append(words, word); len(words) == gistWords {
				break
			}
		}
	}
	return string(bytes.Join(words, []byte(" ")))
}

func isWordy(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' || r == '_'
}
