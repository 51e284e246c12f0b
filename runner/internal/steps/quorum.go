package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/blame"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/topology"
)

func init() { explores(quorumMoves) }

// LearnQuorums tells the model of the groups whose hosts stand in for each other, and has the driver run
// commands where the model sees a quorum.
func (l *Lab) LearnQuorums() {
	for _, group := range l.Impl.Groups() {
		if needed, _ := l.Impl.Quorum(group); needed > 0 {
			l.Model.AddQuorum(model.Quorum{Members: ids(l.Driver.Group(group)), Needed: needed})
		}
	}
	l.Driver.Serving = l.Model.Serving
}

// servingMembers replaces each name of a group with a quorum by the member on which the manifest's commands would run.
func (l *Lab) servingMembers(on selector.Hosts) selector.Hosts {
	var words []string
	for _, term := range selector.Terms(on) {
		word := string(term.Word)
		if needed, _ := l.Impl.Quorum(word); needed > 0 {
			if hosts := l.Driver.Available(word); len(hosts) > 0 {
				word = hosts[0].ID
			}
		}
		words = append(words, word)
	}
	return selector.Hosts(strings.Join(words, ","))
}

// members finds the hosts that a word for members stands for. Only those that have the quorum are asked who
// leads, since one that has lost it may not know yet.
func (l *Lab) members(term selector.Term) ([]*topology.Host, error) {
	group := l.Impl.LeaderGroup(term.Quorum)
	if group == "" {
		return nil, errors.New("the manifest has no quorum.leader in " + cmp.Or(term.Quorum, "any group"))
	}
	all := l.Driver.Group(group)
	if term.Member == selector.Members {
		return all, nil
	}
	all = slices.DeleteFunc(all, func(h *topology.Host) bool { return !l.Model.Quorate(h.ID) })
	if len(all) == 0 {
		return nil, fmt.Errorf("the group %s has no quorum, and so no %s", group, term.Member)
	}
	patience := max(l.Impl.Bound("control"), l.Impl.Bound("network"), l.Impl.Bound("node"), l.Within)
	leader, err := l.Driver.Leader(context.Background(), all, patience)
	if err != nil || term.Member == selector.Leader {
		return []*topology.Host{leader}, blame.Harness(err)
	}
	all = slices.DeleteFunc(all, func(h *topology.Host) bool { return h == leader })
	nth := max(term.Number, 1)
	if len(all) < nth {
		return nil, fmt.Errorf("there is no %s: %s leads, and %d others have the quorum", term.Word, leader.ID, len(all))
	}
	if term.Member == selector.Follower {
		return all[nth-1 : nth], nil
	}
	return all, nil
}

// quorumMoves take one member away, after which the network must go on doing all its work, or the majority.
func quorumMoves(impl *fixtures.Implementation) []*Move {
	const leader, m = selector.Leader, Management
	moves := []*Move{
		{Name: "kill-leader", Traits: Lasting | Blinding | Basic, Steps: always(Kill{On: leader, KeepDown: true})},
		{Name: "pause-leader", Traits: Lasting, Steps: always(Pause{On: leader})},
		{Name: "power-off-leader", Traits: Lasting, Steps: always(PowerOff{On: leader})},
		{Name: "reboot-leader", Steps: always(Reboot{On: leader})},
		{Name: "cut-off-leader", Traits: Lasting | Blinding | Basic, Steps: always(Partition{On: leader, From: selector.Members, Network: m})},
		{Name: "deafen-leader", Traits: Lasting, Steps: always(Partition{On: leader, From: selector.Members, Network: m, Direction: In})},
		{Name: "cut-off-follower", Traits: Lasting, Steps: always(Partition{On: selector.Follower, From: selector.Members, Network: m})},
		{Name: "hide-leader", Traits: Lasting | Blinding, Change: func(s Sketch) bool { return s.Whole(Forwarding) }, // a cut is proved on a node that is on
			Steps: always(Partition{On: leader, From: selector.Nodes, Network: m})},
		{Name: "lose-quorum", Spends: partControl, Traits: Lasting | Blinding, Steps: always(PowerOff{On: selector.Followers})},
	}
	for _, k := range moves {
		k.Wants, k.Needs, k.Spends, k.Traits = []fixtures.Need{"majority", "spare"}, partControl|partMembers, k.Spends|partMembers|partCalm, k.Traits|Gentle
	}
	if impl.LeaderGroup("") == impl.GatewayGroup() { // they carry packets too, and have moves of their own
		moves = nil
	}
	return append(moves, &Move{
		Name: "partition-underlay", Aims: []selector.Hosts{selector.Target}, Traits: Lasting, Change: Sketch.Connected,
		Needs: partUnderlay | partOVS | partFlows | partLinks, Spends: partUnderlay,
		Steps: one(func(on selector.Hosts) Partition { return Partition{On: on, From: selector.Others, Direction: Out} }),
	})
}

// hitsMembers reports whether a move acts on every host of the group that the leader is in.
func hitsMembers(impl *fixtures.Implementation, k *Move) bool {
	return slices.ContainsFunc(k.Steps(Scene{On: selector.Target}), func(step Step) bool {
		return impl.LeaderGroup("") != "" && step.about().On == selector.Hosts(impl.LeaderGroup(""))
	})
}
