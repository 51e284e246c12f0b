package diagnose

import (
	"strings"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/judge"
)

// evident names the cause of a failure in which no packet has a part, so that there is nothing to trace.
func evident(f *failure) []cause {
	switch c, invariant := f.finding.Culprit, f.finding.Invariant; {
	case invariant == history.OwnCheck && f.step.Name == "rotated":
		return []cause{newCause(direct, "keeps old certificates", "", "", "a program has not taken up the certificates that its host was given")}
	case invariant == history.OwnCheck:
		return []cause{newCause(direct, "fails "+f.step.Text, "", "", "the scenario's own command fails%s", quoteTelling(f.finding.Details))}
	case c == judge.Culprit{}:
	case invariant == history.Match:
		return []cause{newCause(root, "keeps a stale "+c.Kind, c.Place, "", "nothing on %s deleted the %s when its owner went", c.Place, c.Kind)}
	case invariant == history.NoLeak:
		return []cause{newCause(root, "leaks a "+c.Kind, hostIn(f.after, c.Place).ID, "", "on %s, the %s of one round is still there after the next", c.Place, c.Kind)}
	case invariant == history.Survive:
		words := f.lastWords(history.ServiceEvent{Host: c.Place, Service: c.Service, At: max(f.check.End, f.step.End)})
		return []cause{newCause(direct, c.Service+" "+c.Ailment, c.Place, "", "%s on %s %s%s", c.Service, c.Place, c.Ailment, strings.Replace(words, ":", ", and has said", 1))}
	}
	return nil
}
