package diagnose

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/reports/history"
)

// serviceCauses names those that are not running as they should.
func serviceCauses(f *failure) (list []cause) {
	type service struct{ host, name string }
	latest, lastExit := map[service]int{}, map[service]history.ServiceEvent{}
	for i, event := range f.Services {
		latest[service{event.Host, event.Service}] = i
		// A later kill by the scenario must not hide a crash.
		if key := (service{event.Host, event.Service}); event.What == history.Exited && event.At > f.before.At &&
			(event.Uncaught != "" || lastExit[key].Uncaught == "" || !f.intended(event)) {
			lastExit[key] = event
		}
	}
	for i, event := range f.Services {
		key := service{event.Host, event.Service}
		exit, exited := lastExit[key]
		if latest[key] != i {
			continue
		}
		r := root
		switch invariant := f.finding.Invariant; {
		case exited && f.intended(exit): // the scenario is about what else follows from that
			r = nearby
		case invariant != history.Converge && invariant != history.Match && invariant != history.Survive: // these break at once, while it may just be starting
			r = nearby
		}
		add := func(r rank, kind, words string) {
			list = append(list, newCause(r, event.Service+" "+kind, event.Host, "", "%s on %s %s%s", event.Service, event.Host, kind, words))
		}
		switch event.What {
		case history.GaveUp:
			add(r, "kept exiting, and was given up", f.lastWords(event))
		case history.Exited, history.Respawned:
			add(r, "exited, and has not got ready since", f.lastWords(cmp.Or(exit, event)))
		case history.Started:
			event.At = f.after.At
			add(r, "has not got ready", f.lastWords(event))
		case history.Stopped, history.Paused:
			if exit.Uncaught != "" && f.finding.Invariant == history.Survive {
				add(r, "exited by itself", fmt.Sprintf(" %s%s", f.when(exit.At), f.lastWords(exit)))
			}
			if slices.Contains(f.suspects(), event.Host) {
				add(nearby, "is "+string(event.What), ", as the scenario left it")
			}
		case history.Ready:
			if exited && !f.intended(exit) {
				if f.finding.Invariant != history.Survive {
					r = nearby
				}
				add(r, "exited by itself", fmt.Sprintf(" %s%s", f.when(exit.At), f.lastWords(exit)))
			}
		}
	}
	return list
}

// intended reports whether a step meant the service to exit.
func (f *failure) intended(exit history.ServiceEvent) bool {
	return slices.ContainsFunc(f.Steps, func(step history.Step) bool {
		return step.Crashes && step.Start <= exit.At && exit.At <= step.End && slices.Contains(step.Hosts, exit.Host)
	})
}

// lastWords quotes the panic or exception that a service last died of, or else the telling line of what
// it said before an event. Only a log's end is kept, and a list of goroutines can be longer than that.
func (f *failure) lastWords(event history.ServiceEvent) string {
	for _, exit := range slices.Backward(f.Services) {
		if exit.What != history.Exited || exit.Host != event.Host || exit.Service != event.Service || exit.At > event.At {
			continue
		}
		if exit.Uncaught != "" && exit.At > f.before.At {
			return fmt.Sprintf(": %q", clip(exit.Uncaught))
		}
		break
	}
	var lines []string
	for _, said := range f.examination.Said {
		if said.Host == event.Host && said.Service == event.Service && said.At <= event.At+slack/10 && said.At > f.before.At {
			lines = append(lines, said.Text)
		}
	}
	return quoteTelling(lines)
}

// complaintAbout quotes what a host's services have said is wrong with a device.
func (f *failure) complaintAbout(host, device string) string {
	var lines []string
	for _, said := range f.examination.Said {
		if said.Host == host && strings.Contains(said.Text, device) && complaint.MatchString(said.Text) {
			lines = append(lines, said.Text)
		}
	}
	return quoteTelling(lines)
}

// unmadeBridges finds those that are in a host's database, but whose own port ovs-vswitchd has not opened.
func unmadeBridges(f *failure) (list []cause) {
	for _, host := range f.after.Hosts {
		for _, bridge := range host.Bridges {
			if own := portNamed(&bridge, bridge.Name); own != nil && own.Number < 0 && host.Unread != "" {
				list = append(list, newCause(root, bridge.Name+" was not created", host.ID, bridge.Name,
					"on %s, %s is in the database, but OVS has not created it%s", host.ID, bridge.Name, f.complaintAbout(host.ID, bridge.Name)))
			}
		}
	}
	return list
}

func quoteTelling(lines []string) string {
	if line := telling(lines); line != "" {
		return fmt.Sprintf(": %q", clip(line))
	}
	return ""
}

var (
	grave     = regexp.MustCompile(`(?i)^panic:|\|ERR\||\b(fatal|critical|emer)\b|^[\w.]+(Error|Exception)\b`)
	complaint = regexp.MustCompile(`(?i)\b(err|errors?|fail(s|ed|ure)?|cannot|could not|unable|refused|denied|invalid|no such|not found|no \w+ named)\b`)
)

// telling picks the line of a log that is likeliest to say what went wrong.
func telling(lines []string) string {
	for _, pattern := range []*regexp.Regexp{grave, complaint, regexp.MustCompile(`\pL`)} {
		for _, line := range slices.Backward(lines) {
			if pattern.MatchString(line) {
				return line
			}
		}
	}
	return ""
}

// operation quotes a program that failed a step.
func operation(f *failure) []cause {
	if f.step.Problem == nil || f.check.Invariant != "" || len(f.Leaks)+len(f.Duplicates) > 0 {
		return nil
	}
	host := ""
	if len(f.step.Hosts) == 1 {
		host = f.step.Hosts[0]
	}
	for _, exit := range slices.Backward(f.Services) {
		if exit.Uncaught != "" && f.step.Start <= exit.At && exit.At <= f.step.End && (host == "" || exit.Host == host) {
			return []cause{newCause(direct, f.step.Name+" fails: "+exit.Uncaught, exit.Host, "",
				"during %q, %s on %s died of %q", f.step.Text, exit.Service, exit.Host, clip(exit.Uncaught))}
		}
	}
	if line := telling(f.step.Problem.Log); line != "" {
		return []cause{newCause(direct, f.step.Name+" fails: "+line, host, "", "%q failed because its program said: %q", f.step.Text, clip(line))}
	}
	// A program that only waited says nothing, but the service that it waited for may.
	for _, said := range slices.Backward(f.examination.Said) {
		if said.At >= f.step.Start && said.At <= f.step.End && (grave.MatchString(said.Text) || complaint.MatchString(said.Text)) {
			return []cause{newCause(direct, f.step.Name+" fails: "+said.Service, said.Host, "",
				"during %q, %s on %s said: %q", f.step.Text, said.Service, said.Host, clip(said.Text))}
		}
	}
	return nil
}
