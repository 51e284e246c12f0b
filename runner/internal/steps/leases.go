package steps

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/blame"
	"github.com/reconverge/reconverge/runner/internal/judge"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/topology"
)

func init() {
	define("Checks",
		eachHost[RequireNewSubnet]("require-new-subnet", "the node has another subnet than before `unregister`"),
	)
	define("The store",
		allHosts[EditLease]("edit-lease", "changes the node's subnet through the API. If that refuses, or with `force`, it edits the store. `subnet-of` takes that of a node that is off or removed, and has lost its lease"),
		anyHost[DeleteLease]("delete-lease", "deletes the node's lease"),
		anyHost[Unregister]("unregister", "has the control plane forget the node, and leaves the machine as it is"),
	)
	explores(leaseMoves)
}

// EditLease changes a node's subnet through the API. If the API refuses, it checks that nothing
// changed, and forces the edit in the store.
type EditLease struct {
	On selector.Hosts `yaml:"on,omitempty"`
	// Subnet is by default one of the pool that the run has not seen in use.
	Subnet string `yaml:"subnet,omitempty"`
	// SubnetOf is a node that is off or removed, and has lost its lease. Its last subnet is taken.
	SubnetOf selector.Hosts `yaml:"subnet-of,omitempty"`
	// Force writes it straight into the store, without asking the API.
	Force bool `yaml:"force,omitempty"`
}

func (s EditLease) about() About {
	if s.Force {
		return fault(s.On, "lease", "edit the lease of {on} in the store", operation(fixtures.ForceLease), "state", "pool")
	}
	return fault(s.On, "lease", "edit the lease of {on}", operation(fixtures.EditLease), "state", "pool")
}

func (s EditLease) validate() error {
	return first(validPrefix("subnet", s.Subnet), exclusive("subnet-of", s.SubnetOf != "", "subnet", s.Subnet != ""))
}

// run goes host by host, so that no two are given the same spare subnet.
func (s EditLease) run(l *Lab, hosts []*topology.Host) (err error) {
	if s.SubnetOf != "" {
		if len(hosts) > 1 {
			return errors.New("subnet-of: one subnet cannot go to several nodes")
		}
		if s.Subnet, err = formerSubnet(l, s.SubnetOf); err != nil {
			return err
		}
	}
	for _, h := range hosts {
		if err := editLease(l, h, s.Subnet, s.Force); err != nil {
			return err
		}
	}
	return nil
}

// formerSubnet is the last that a node was seen with. To lease it twice would be the scenario's own breach of unique.
func formerSubnet(l *Lab, of selector.Hosts) (subnet string, err error) {
	old, err := l.absentNode(of)
	if err != nil {
		return "", err
	}
	if kept, err := leaseOf(l, old); err != nil {
		return "", err
	} else if kept.subnet != "" {
		return "", fmt.Errorf("%s still has %s; unregister it, or delete its lease, first", old.ID, kept.subnet)
	}
	l.Record.Read(func(h *history.History) {
		for _, snapshot := range h.Snapshots {
			subnet = cmp.Or(subnetIn(old, snapshot.Rows...), subnet)
		}
	})
	if subnet = cmp.Or(l.unregistered.get(old), subnet); subnet == "" {
		return "", fmt.Errorf("%s was never seen with a subnet", old.ID)
	}
	return subnet, nil
}

func editLease(l *Lab, h *topology.Host, subnet string, force bool) error {
	held, err := leaseOf(l, h)
	old := held.subnet
	if err == nil && subnet == "" {
		subnet, err = spareSubnet(l, old, held.keys)
	}
	if err != nil {
		return err
	}
	if subnet == old {
		return fmt.Errorf("%s has %s already", h.ID, old)
	}
	args := fixtures.Arguments{Node: h, Subnet: subnet}
	if !force {
		if force, err = askForLease(l, args, held); err != nil {
			return err
		}
	}
	if force {
		if err := tamper(l, fixtures.ForceLease, args); err != nil {
			return err
		}
	}
	if now, err := held.now(); err != nil {
		return err
	} else if now != subnet {
		return fmt.Errorf("the edit did not land: the lease of %s is %q, not %s", h.ID, now, subnet)
	}
	l.Record.Saw("the lease of %s went from %s to %s", h.ID, old, subnet)
	return nil
}

// askForLease tries an edit through the API, and reports whether it was cleanly refused.
func askForLease(l *Lab, args fixtures.Arguments, held lease) (refused bool, err error) {
	l.Record.Acted()
	err = l.Driver.Operate(context.Background(), fixtures.EditLease, args)
	refusal, refused := errors.AsType[fixtures.Refusal](err)
	if !refused {
		return false, l.Queue.UnlessHindered(err)
	}
	l.Record.Saw("%s", refusal)
	now, err := held.now()
	if err == nil && now != held.subnet {
		err = blame.Violation(history.Match, "the edit was refused, yet the lease of %s went from %s to %q", args.Node.ID, held.subnet, now)
	}
	return true, err
}

// spareSubnet picks a subnet as large as old, from the top of the pool, that the run has not seen in use.
func spareSubnet(l *Lab, old string, keys []string) (string, error) {
	current, err := netip.ParsePrefix(old)
	if err != nil {
		return "", errors.New("the state commands list no subnet for the node")
	}
	pool, err := netip.ParsePrefix(l.Impl.Pool())
	if err != nil || !pool.Addr().Is4() || pool.Bits() > current.Bits() {
		return "", fmt.Errorf("the manifest's pool %q holds no subnet like %s", l.Impl.Pool(), old)
	}
	l.Record.Read(func(h *history.History) {
		for _, snapshot := range h.Snapshots {
			for _, row := range snapshot.Rows {
				keys = append(keys, row.Key)
			}
		}
	})
	base := binary.BigEndian.Uint32(pool.Masked().Addr().AsSlice())
	// The topmost is left out, because some software keeps it for itself.
	for n := 1<<(current.Bits()-pool.Bits()) - 2; n >= 0; n-- {
		address := binary.BigEndian.AppendUint32(nil, base+uint32(n)<<(32-current.Bits()))
		spare := netip.PrefixFrom(netip.AddrFrom4([4]byte(address)), current.Bits())
		if !slices.ContainsFunc(keys, func(key string) bool {
			used, _ := netip.ParsePrefix(key)
			return used.Overlaps(spare)
		}) {
			return spare.String(), nil
		}
	}
	return "", fmt.Errorf("the pool %s has no spare subnet", pool)
}

// Unregister has the control plane forget a node, and leaves the machine as it is.
type Unregister struct {
	On selector.Hosts `yaml:"on,omitempty"`
}

func (s Unregister) about() About {
	return fault(s.On, "lease", "remove {on} from the control plane", operation(fixtures.RemoveNode))
}

func (Unregister) on(l *Lab, h *topology.Host) error {
	held, err := leaseOf(l, h)
	if err != nil {
		return err
	}
	old := held.subnet
	l.Record.Acted()
	if err := l.Driver.Operate(context.Background(), fixtures.RemoveNode, fixtures.Arguments{Node: h}); err != nil || old == "" {
		return l.Queue.UnlessHindered(err)
	}
	if now, err := held.now(); err != nil {
		return err
	} else if now == old {
		return fmt.Errorf("the removal did not land: %s still has %s", h.ID, old)
	}
	l.unregistered.set(h, old)
	l.Record.Saw("the lease %s of %s is gone", old, h.ID)
	return nil
}

// RequireNewSubnet breaks the invariant unique unless a node has another subnet than it had before Unregister.
type RequireNewSubnet struct {
	On selector.Hosts `yaml:"on,omitempty"`
}

func (s RequireNewSubnet) about() About {
	return change(s.On, "", "see that {on} has a new subnet", "state", "pool")
}

func (RequireNewSubnet) on(l *Lab, h *topology.Host) error {
	old := l.unregistered.take(h)
	held, err := leaseOf(l, h)
	now := held.subnet
	switch {
	case err != nil:
		return err
	case old == "":
		return fmt.Errorf("%s was not unregistered with a subnet", h.ID)
	case now == "":
		return blame.Violation(history.Match, "%s is ready, and has no lease", h.ID)
	case now == old:
		return blame.Violation(history.Unique, "%s was handed out again as soon as it was free, while peers may still hold it", old)
	}
	l.Record.Saw("%s went from %s to %s", h.ID, old, now)
	return nil
}

// DeleteLease deletes a node's lease from the store, and leaves the machine as it is.
type DeleteLease struct {
	On selector.Hosts `yaml:"on,omitempty"`
}

func (s DeleteLease) about() About {
	return fault(s.On, "lease", "delete the lease of {on}", operation(fixtures.DeleteLease), "state")
}

func (DeleteLease) on(l *Lab, h *topology.Host) error {
	held, err := leaseOf(l, h)
	if err != nil {
		return err
	}
	old := held.subnet
	if old == "" {
		return fmt.Errorf("%s has no lease", h.ID)
	}
	if err := tamper(l, fixtures.DeleteLease, fixtures.Arguments{Node: h}); err != nil {
		return err
	}
	now, err := held.now()
	switch {
	case err != nil:
		return err
	case now != old:
		l.Record.Saw("the lease %s of %s is gone", old, h.ID)
	case agentRuns(h):
		// It may have taken the same lease again before anyone could look.
		l.Record.Saw("%s succeeded, and %s has %s again", fixtures.DeleteLease, h.ID, old)
		l.Record.Note("the lease of %s was never seen missing: only the operation's success shows that it was deleted", h.ID)
	default:
		return fmt.Errorf("the deletion did not land: %s still has %s", h.ID, old)
	}
	return nil
}

func agentRuns(h *topology.Host) bool {
	agents, _ := servicesOf(h, "")
	return len(agents) > 0 && agents[0].Wanted() && !agents[0].Paused()
}

// lease is what the control plane held of a node when a step began.
type lease struct {
	// subnet is "" if it had none.
	subnet string
	// keys are those of all rows.
	keys []string
	// now reads the subnet again, without listing the whole state.
	now func() (string, error)
}

func leaseOf(l *Lab, h *topology.Host) (held lease, err error) {
	rows, again, err := l.Driver.Follow(context.Background(), judge.SubnetRow)
	if err != nil {
		return held, blame.Harness(err)
	}
	for _, row := range rows {
		held.subnet, held.keys = cmp.Or(held.subnet, subnetIn(h, history.Row(row))), append(held.keys, row.Key)
	}
	held.now = func() (subnet string, err error) {
		rows, err := again()
		if err != nil {
			return "", blame.Harness(err)
		}
		for _, row := range rows {
			subnet = cmp.Or(subnet, subnetIn(h, history.Row(row)))
		}
		return subnet, nil
	}
	return held, nil
}

func subnetIn(h *topology.Host, rows ...history.Row) string {
	for _, row := range rows {
		if row.Kind == judge.SubnetRow && row.Owner == h.Name() {
			return row.Key
		}
	}
	return ""
}

func leaseMoves(*fixtures.Implementation) []*Move {
	whileStopped := func(step Step, on selector.Hosts) []Step {
		return []Step{Stop{On: on}, step, Start{On: on}, RecreateLost{On: on}}
	}
	return ofRecords([]*Move{
		{Name: "edit-lease", Traits: Basic, Steps: func(at Scene) []Step { return whileStopped(EditLease{On: at.On}, at.On) }},
		{Name: "register-anew", Steps: func(at Scene) []Step { return whileStopped(Unregister{On: at.On}, at.On) }},
		{Name: "delete-lease", Traits: Basic, Steps: func(at Scene) []Step {
			return []Step{DeleteLease{On: at.On}, RecreateLost{On: at.On}}
		}},
	})
}

// ofRecords completes moves that change what the control plane holds of a node. The runtime then owes it its lost workloads.
func ofRecords(moves []*Move) []*Move {
	for _, k := range moves {
		k.Aims, k.Needs, k.Spends = oneNode, Machine|partControl|partCalm, Machine
	}
	return moves
}
