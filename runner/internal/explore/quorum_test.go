package explore

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/runner/internal/steps"
)

var members = []string{"control-1", "control-2", "control-3"}

// needsQuorum tells from a step alone, and not from its move, that the lab cannot put it off.
func needsQuorum(step steps.Step) bool {
	switch s := step.(type) {
	case steps.RemoveNode, steps.RecreateWorkload, steps.Churn, steps.Together, steps.Migrate, steps.Renew, steps.CompactStore:
		return true
	case steps.RemoveWorkload:
		return s.Times > 1
	}
	return steps.Describe(step).Check
}

// membersHit lists the members that a selector stands for, with any of those that could lead as the leader.
func membersHit(t *rapid.T, m *model.Model, on selector.Hosts) []string {
	switch on {
	case selector.Control, selector.Members:
		return members
	case selector.Leader, selector.Follower, selector.Followers:
		quorate := slices.DeleteFunc(slices.Clone(members), func(member string) bool { return !m.Quorate(member) })
		if len(quorate) == 0 {
			t.Fatalf("without a quorum there is no %s", on)
		}
		if quorate = rapid.Permutation(quorate).Draw(t, "election"); on == selector.Followers {
			return quorate[1:]
		}
		return quorate[:1]
	}
	return nil
}

func TestNoPlanAsksForWhatOnlyAQuorumCanGive(t *testing.T) {
	impl := load(t, "ovn-ha")[0]
	rapid.Check(t, func(t *rapid.T) {
		s := NewSpace(impl, nil, plan.Size{}, rapid.Int64().Draw(t, "seed"), nil)
		for n := range 20 {
			m := model.New(model.Config{})
			m.SetHost(model.Host{ID: "node-1", Node: true})
			for _, member := range members {
				m.SetHost(model.Host{ID: member, Control: true})
			}
			m.AddQuorum(model.Quorum{Members: members, Needed: 2})
			p := s.Case(10 * n).Plan()
			for i, step := range p.Steps {
				if needsQuorum(step) && m.Blocked(model.Work{}) {
					t.Fatalf("%s: step %d, %s, comes without a quorum", p.ID, i, steps.Word(step))
				}
				if step == (steps.Heal{}) {
					m.Release(1, func(*model.Fault) bool { return true })
				}
				for _, member := range membersHit(t, m, steps.Describe(step).On) {
					if slices.ContainsFunc(m.Active(), func(f *model.Fault) bool { return f.Host == member && f.Off }) {
						t.Fatalf("%s: step %d, %s, hits %s, which is off", p.ID, i, steps.Word(step), member)
					}
					if f := steps.Describe(step).Fault; holds(step) {
						if cut, ok := step.(steps.Partition); ok {
							f.Peers = slices.DeleteFunc(slices.Clone(membersHit(t, m, cut.From)), func(peer string) bool { return peer == member })
							f.Peers = append(f.Peers, "node-1")
						}
						f.Host = member
						m.Inject(1, f)
					}
				}
			}
		}
	})
}

func TestFaultsOfMembersMeetOthersOnlyWhereThereAreMembers(t *testing.T) {
	for name, replicated := range map[string]bool{"ovn-ha": true, "ovn": false} {
		s, ids := NewSpace(load(t, name)[0], nil, plan.Size{}, 1, nil), ""
		for _, c := range s.sequences {
			ids += c.name() + " "
		}
		for _, round := range []string{"kill-leader+add-node", "cut-off-leader+add-workload", "hide-leader+restart-agent", "lose-quorum+add-workload"} {
			if strings.Contains(ids, round) != replicated {
				t.Errorf("%s: whether %s is tried is not %t", name, round, replicated)
			}
		}
	}
}
