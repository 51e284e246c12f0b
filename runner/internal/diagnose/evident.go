package diagnose

import (
	"regexp"
	"strings"

	"github.com/reconverge/reconverge/reports/history"
)

var (
	leftBehind = regexp.MustCompile(`(\S+) still has the (\w+(?: rule| entry)?) `)
	pilingUp   = regexp.MustCompile(`^(.+) has more with each round, .*?, such as the (\w+(?: rule| entry| record)?) `)
	ailing     = regexp.MustCompile(`^(\S+) on (\S+) .*?(spins at rest|stays dead$)`)
)

// evident names the cause of a failure in which no packet has a part, so that there is nothing to trace.
func evident(f *failure) []cause {
	switch reason := f.finding.Reason; f.finding.Invariant {
	case history.Match:
		if parts := leftBehind.FindStringSubmatch(reason); parts != nil {
			return []cause{newCause(root, "keeps a stale "+parts[2], parts[1], "", "nothing on %s deleted the %s when its owner went", parts[1], parts[2])}
		}
	case history.NoLeak:
		if parts := pilingUp.FindStringSubmatch(reason); parts != nil {
			return []cause{newCause(root, "leaks a "+parts[2], hostIn(f.after, parts[1]).ID, "", "on %s, the %s of one round is still there after the next", parts[1], parts[2])}
		}
	case history.Survive:
		if parts := ailing.FindStringSubmatch(reason); parts != nil {
			words := f.lastWords(history.ServiceEvent{Host: parts[2], Service: parts[1], At: max(f.check.End, f.step.End)})
			return []cause{newCause(direct, parts[1]+" "+parts[3], parts[2], "", "%s on %s %s%s", parts[1], parts[2], parts[3], strings.Replace(words, ":", ", and has said", 1))}
		}
	case history.OwnCheck:
		return []cause{newCause(direct, "fails "+f.step.Text, "", "", "the scenario's own command fails%s", quoteTelling(f.finding.Details))}
	}
	return nil
}
