package known

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/fixtures/yamlfile"
	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/reports/history"
)

// paths is the most that a bug may break. Each field that is set narrows it.
type paths struct {
	From     string   `yaml:"from" enum:"target,peer,others,faulted,new,all"`
	To       string   `yaml:"to" enum:"target,peer,others,faulted,new,all"`
	Touching string   `yaml:"touching" enum:"target,peer,others,faulted,new,all"`
	Between  []string `yaml:"between" enum:"target,peer,others,faulted,new,all"`
	Classes  []string `yaml:"classes" enum:"local,cross,host,way-out,public,published,service,policy,spoofing,dhcp,dns"`
	Kinds    []string `yaml:"kinds" enum:"udp,icmp,tcp-new,tcp-held,full-mtu,udp-flow,tcp-bulk,udp-fragmented,udp-broadcast,dhcp-renew,dns-query,underlay,management,udp-denied,tcp-denied,icmp-denied,broadcast"`
}

const everyEnd = "all"

func (p *paths) check(at yamlfile.Node) error {
	if p != nil && p.Between != nil && len(p.Between) != 2 {
		return at.At("between").Errorf("between: expected two ends, as in [target, new], found %d", len(p.Between))
	}
	return nil
}

// beyond describes the first of a failure's paths that lie outside, or is empty.
func (p *paths) beyond(broken []reports.BrokenPaths) string {
	for _, b := range broken {
		for _, kind := range b.Kinds {
			if !p.has(b, kind) {
				return fmt.Sprintf("%s from %s to %s (%s)", kind, describeEnd(b.From), describeEnd(b.To), b.Class)
			}
		}
	}
	return ""
}

func (p *paths) has(b reports.BrokenPaths, kind history.Kind) bool {
	is := func(end []string, word string) bool {
		return word == "" || word == everyEnd || slices.Contains(end, word)
	}
	between := p.Between == nil || is(b.From, p.Between[0]) && is(b.To, p.Between[1]) || is(b.From, p.Between[1]) && is(b.To, p.Between[0])
	// To cut a node itself off is another bug than to cut its workloads off.
	ofKind := slices.Contains(p.Kinds, string(kind)) || len(p.Kinds) == 0 && !kind.OfNodes()
	return between && ofKind && is(b.From, p.From) && is(b.To, p.To) && (is(b.From, p.Touching) || is(b.To, p.Touching)) &&
		(len(p.Classes) == 0 || slices.Contains(p.Classes, b.Class))
}

func describeEnd(words []string) string { return cmp.Or(strings.Join(words, "+"), "no node") }

// String writes it as a file would.
func (p *paths) String() string {
	var parts []string
	for _, field := range [][2]string{{"from", p.From}, {"to", p.To}, {"touching", p.Touching}} {
		if field[1] != "" {
			parts = append(parts, field[0]+": "+field[1])
		}
	}
	for i, list := range [][]string{p.Between, p.Classes, p.Kinds} {
		if len(list) > 0 {
			parts = append(parts, fmt.Sprintf("%s: [%s]", []string{"between", "classes", "kinds"}[i], strings.Join(list, ", ")))
		}
	}
	return "{" + strings.Join(parts, ", ") + "}"
}
