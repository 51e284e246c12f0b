package steps

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/blame"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/operator"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/topology"
)

func init() {
	define("Workloads",
		eachHost[AddWorkload]("add-workload", "adds one, or `count` at once, or with `each-tenant` so many for each of the lab's tenants. `ip-of` asks for the address of a removed workload: its name, or `removed` for the last. `mac` is an address or `new`; the workload announces it once, so no fault may be in its way if the address had another"),
		allHosts[RemoveWorkload]("remove-workload", "removes that one, the `count` oldest, or `all`. The removal is delivered `times` times. With `late` the workload ends that long before it, link and all"),
		allHosts[RemoveAgain]("remove-again", "delivers the removal of that one, or of the last that was removed, once more"),
		allHosts[RecreateWorkload]("recreate-workload", "removes one, and at once adds it again, there or on the node `to`. With `early` the old one only stops, and its node hears nothing until `finish-removals`; if the network refuses the new one, it hears at once"),
		allHosts[FinishRemovals]("finish-removals", "delivers the removals that `early` has held back. Until then `match` and `noleak` are errors"),
		eachHost[Churn]("churn", "in each of 3 `rounds`, adds 2 (`count`) while it removes those of the round before"),
		allHosts[RecreateLost]("recreate-lost", "recreates those that the implementation reports as lost, or all if it cannot tell"),
	)
	explores(workloadMoves)
}

// LastRemoved stands for the workload that was removed last.
const LastRemoved = "removed"

func workloads(name string, count int) string {
	if count > 1 {
		return fmt.Sprint(count, " workloads")
	}
	return cmp.Or(name, "a workload")
}

// AddWorkload creates a workload and has the implementation attach it. If an active fault may be in the
// way, the attempt may fail or hang, and is finished once that fault has ended.
type AddWorkload struct {
	On selector.Hosts `yaml:"on,omitempty"`
	// Name is by default w and the next number.
	Name string `yaml:"name,omitempty"`
	// Tenant is 1 by default.
	Tenant int `yaml:"tenant,omitempty"`
	// EachTenant adds as many for each tenant that the lab began with.
	EachTenant bool `yaml:"each-tenant,omitempty"`
	// Count is how many are added at once on each node, up to 100.
	Count int `yaml:"count,omitempty"`
	// IP is the address to ask for. If the workload gets another, that is an error.
	IP string `yaml:"ip,omitempty"`
	// IPOf names a removed workload whose address to ask for. "removed" is the one that was removed last.
	IPOf string `yaml:"ip-of,omitempty"`
	// MAC is its MAC address, or "new" for one that none has had. By default a used address keeps its MAC.
	// As a guest would, it sends one gratuitous ARP when its network has come up.
	MAC string `yaml:"mac,omitempty"`
}

func (s AddWorkload) about() About {
	about := change(s.On, "workload", "add "+workloads(s.Name, s.Count)+" on {on}")
	if s.EachTenant {
		about.Text += " for each tenant"
	}
	if s.Tenant > 1 {
		about.Text += fmt.Sprint(" for tenant ", s.Tenant)
		about.Needs = append(about.Needs, "tenants")
	}
	if s.IP != "" || s.IPOf != "" {
		about.Text += " with " + cmp.Or(s.IP, "a used address")
		about.Needs = append(about.Needs, "chosen-ip")
	}
	if s.MAC != "" {
		about.Text += ", as " + strings.Replace(s.MAC, NewMAC, "a new MAC", 1)
		about.Needs = append(about.Needs, "chosen-mac")
	}
	return about
}

func (s AddWorkload) validate() error {
	if err := validMAC("mac", s.MAC); err != nil && s.MAC != NewMAC {
		return err
	}
	return first(
		validWorkloadName("name", s.Name), count("tenant", s.Tenant), count("count", s.Count), validIP("ip", s.IP),
		exclusive("ip-of", s.IPOf != "", "ip", s.IP != ""),
		exclusive("each-tenant", s.EachTenant, "tenant, name, ip, ip-of or mac", s.Tenant != 0 || s.Name+s.IP+s.IPOf+s.MAC != ""),
		exclusive("count", s.Count > 1, "name, ip or ip-of", s.Name+s.IP+s.IPOf != ""), exclusive("count", s.Count > 1, "mac", s.MAC != ""),
	)
}

func (s AddWorkload) on(l *Lab, h *topology.Host) error {
	order := operator.Order{Host: h, Name: s.Name, Tenant: max(s.Tenant, 1)}
	order.Address, _ = netip.ParseAddr(s.IP)
	if s.IPOf != "" {
		old := l.Runtime.LastRemoved(s.IPOf)
		if s.IPOf == LastRemoved {
			old = l.Runtime.LastRemoved("")
		}
		if old == nil {
			return fmt.Errorf("ip-of: no workload that %q could stand for has been removed", s.IPOf)
		}
		if lacking := l.Impl.Lacks("mobile-ip"); old.Host != h && lacking != "" {
			return fmt.Errorf("%s was on %s, and to move it the manifest needs %s", old.Address.Addr(), old.Host.ID, lacking)
		}
		if lacking := l.Impl.Lacks("shared-subnet"); s.Tenant != 0 && s.Tenant != old.Tenant && lacking != "" {
			return blame.Unused("%s was of tenant %d, and the manifest lacks %s", old.Address.Addr(), old.Tenant, lacking)
		}
		order.Predecessor, order.Address, order.Tenant = old, old.Address.Addr(), cmp.Or(s.Tenant, old.Tenant)
	}
	if l.Record.Acted(); s.MAC != "" {
		return addWithMAC(l, order, s.MAC)
	}
	tenants := 1
	if s.EachTenant {
		tenants = l.Conditions.Tenants
	}
	return blame.AtOnce(max(s.Count, 1)*tenants, func(i int) error {
		order := order
		order.Tenant += i % tenants
		_, err := l.Runtime.Add(order)
		return err
	})
}

// RemoveWorkload has the implementation detach a workload, and destroys it. If an active fault may be in
// the way, the attempt may fail or hang, and is finished once that fault has ended.
type RemoveWorkload struct {
	On selector.Hosts `yaml:"on,omitempty"`
	// Name is by default the node's oldest workload.
	Name string `yaml:"name,omitempty"`
	// Count is how many are removed at once on each node, the oldest first.
	Count int `yaml:"count,omitempty"`
	// All leaves the node with none.
	All bool `yaml:"all,omitempty"`
	// Times is how often the removal is delivered: once by default, up to 100.
	Times int `yaml:"times,omitempty"`
	// Late has the workload end, with its link, that long before the removal is delivered.
	Late time.Duration `yaml:"late,omitempty"`
}

func (s RemoveWorkload) about() About {
	text := "remove " + workloads(s.Name, s.Count) + " on {on}"
	if s.All {
		text = "remove every workload on {on}"
	}
	if s.Times > 1 {
		text += fmt.Sprintf(", %d times", s.Times)
	}
	if s.Late > 0 {
		return change(s.On, "workload", text+", "+s.Late.String()+" after its end", "lab-namespaces")
	}
	return change(s.On, "workload", text)
}

func (s RemoveWorkload) validate() error {
	return first(
		count("count", s.Count), count("times", s.Times), exclusive("count", s.Count > 1, "name", s.Name != ""),
		exclusive("all", s.All, "name or count", s.Name != "" || s.Count != 0),
	)
}

func (s RemoveWorkload) run(l *Lab, hosts []*topology.Host) error {
	picked, err := pick(l, hosts, s.Name, func(has int) int {
		if s.All {
			return max(has, 1)
		}
		return max(s.Count, 1)
	})
	if err != nil {
		return err
	}
	l.Record.Acted()
	return blame.AtOnce(len(picked), func(i int) error {
		if s.Late > 0 {
			if err := l.Runtime.End(picked[i], s.Late); err != nil {
				return err
			}
		}
		return l.Runtime.Remove(picked[i], s.Times, nil)
	})
}

// pick claims the named workload or, without a name, the oldest ones of each host: so many of those that it has.
func pick(l *Lab, hosts []*topology.Host, name string, many func(has int) int) (picked []*fixtures.Workload, err error) {
	if name != "" {
		if picked = l.Runtime.Claim(1, l.Runtime.Named(name)); len(picked) == 0 {
			return nil, fmt.Errorf("there is no workload %s", name)
		}
		return picked, nil
	}
	for _, h := range hosts {
		present := l.Runtime.On(h)
		count := many(len(present))
		mine := l.Runtime.Claim(count, present)
		if len(mine) < count {
			return nil, fmt.Errorf("%s has %d workloads, and the step needs %d", h.ID, len(mine), count)
		}
		picked = append(picked, mine...)
	}
	return picked, nil
}

// RecreateWorkload removes a workload, and at once adds one with its name and tenant.
type RecreateWorkload struct {
	On selector.Hosts `yaml:"on,omitempty"`
	// Name is by default the node's oldest workload.
	Name string `yaml:"name,omitempty"`
	// To is the node for the new one, by default the same.
	To selector.Hosts `yaml:"to,omitempty"`
	// KeepIP asks for the old address. If the workload gets another, that is an error.
	KeepIP bool `yaml:"keep-ip,omitempty"`
	// Early has the old one stop and the new one added first. The old one's node gets the removal from
	// FinishRemovals, or at once if the new one is refused, which is then added again.
	Early bool `yaml:"early,omitempty"`
}

func (s RecreateWorkload) about() About {
	text, need := "recreate "+workloads(s.Name, 1)+" of {on}", fixtures.Need("chosen-ip")
	if s.To != "" {
		text, need = text+" on "+string(s.To), "mobile-ip"
	}
	var needs []fixtures.Need
	if s.KeepIP {
		text, needs = text+" with its address", append(needs, need)
	}
	if s.Early {
		text += ", before the old one's removal"
	}
	return change(s.On, "workload", text, needs...)
}

func (s RecreateWorkload) run(l *Lab, hosts []*topology.Host) error {
	var to []*topology.Host
	picked, err := pick(l, hosts, s.Name, func(int) int { return 1 })
	if err == nil && s.To != "" {
		if to, err = l.Resolve(s.To); err == nil && (len(to) != 1 || !to[0].Running()) {
			err = fmt.Errorf("to: %q is not one running node", s.To)
		}
	}
	if err != nil {
		return err
	}
	l.Record.Acted()
	return blame.AtOnce(len(picked), func(i int) error {
		old := picked[i]
		next := operator.Order{Host: append(slices.Clip(to), old.Host)[0], Name: old.Name, Tenant: old.Tenant, Predecessor: old}
		if s.KeepIP {
			next.Address = old.Address.Addr()
		}
		if s.Early {
			return l.Runtime.Overtake(next)
		}
		return l.Runtime.Remove(old, 1, func() error {
			_, err := l.Runtime.Add(next)
			return err
		})
	})
}

// Churn makes workloads come and go. Each round adds some while it removes those of the round before.
// Those of the last round stay, and the node's other workloads are left alone.
type Churn struct {
	On selector.Hosts `yaml:"on,omitempty"`
	// Count is how many each round adds on each node: 2 by default, up to 100.
	Count int `yaml:"count,omitempty"`
	// Rounds is 3 by default, and up to 100.
	Rounds int `yaml:"rounds,omitempty"`
}

func (s Churn) about() About { return change(s.On, "workload", "add and remove workloads on {on}") }

func (s Churn) validate() error { return first(count("count", s.Count), count("rounds", s.Rounds)) }

func (s Churn) on(l *Lab, h *topology.Host) error {
	count := cmp.Or(s.Count, 2)
	var leaving []*fixtures.Workload
	for range cmp.Or(s.Rounds, 3) {
		l.Record.Acted()
		coming := make([]*fixtures.Workload, count)
		err := blame.AtOnce(count+len(leaving), func(i int) (err error) {
			if i >= count {
				return l.Runtime.Remove(leaving[i-count], 1, nil)
			}
			coming[i], err = l.Runtime.Add(operator.Order{Host: h, Tenant: i%l.Conditions.Tenants + 1})
			return err
		})
		// Once one is put off, further rounds could only pile up more.
		if err != nil || slices.Contains(coming, nil) {
			return err
		}
		leaving = l.Runtime.Claim(count, coming)
	}
	l.Runtime.Release(leaving...)
	return nil
}

// RecreateLost recreates the workloads that the implementation reports as lost, or all on the node if
// it cannot report any, on the clock of the step before it. It also brings back those that a reboot
// left dead, which restarts the clock.
type RecreateLost struct {
	On selector.Hosts `yaml:"on,omitempty"`
}

func (s RecreateLost) about() About { return change(s.On, "", "recreate the lost workloads of {on}") }

func (RecreateLost) run(l *Lab, hosts []*topology.Host) error {
	if slices.ContainsFunc(hosts, func(h *topology.Host) bool { return len(l.Runtime.Dead(h)) > 0 }) {
		l.disturb(model.Disturbance{Bound: "node", Hosts: ids(hosts)})
		l.Record.Acted()
	}
	return each(hosts, func(h *topology.Host) error {
		l.relocated.take(h.ID)
		if err := l.Runtime.RecreateLost(h); err != nil {
			return err
		}
		return revive(l, h)
	})
}

// NewWorkload also ends every plan of explore, since old workloads can work while no new one does.
var NewWorkload = &Move{
	Name: "add-workload", Aims: another, Needs: partWorkloads | partLinks, Spends: partWorkloads, Traits: News, Change: Sketch.AddWorkload,
	Steps: one(func(on selector.Hosts) AddWorkload { return AddWorkload{On: on} }),
}

func workloadMoves(*fixtures.Implementation) []*Move {
	// Only a single addition or removal is put off until an active fault has ended.
	const unhindered = Machine&^(partFlows|partUnderlay) | partControl
	moves := []*Move{
		{Name: "remove-workload", Needs: partWorkloads | partLinks, Change: Sketch.RemoveWorkload,
			Steps: one(func(on selector.Hosts) RemoveWorkload { return RemoveWorkload{On: on} })},
		{Name: "remove-workload-twice", Needs: unhindered, Traits: Basic, Change: Sketch.RemoveWorkload,
			Steps: one(func(on selector.Hosts) RemoveWorkload { return RemoveWorkload{On: on, Times: 2} })},
		{Name: "recreate-workload", Needs: unhindered, Traits: Basic | ReusesAddress, Change: Sketch.RecreateWorkload,
			Steps: one(func(on selector.Hosts) RecreateWorkload { return RecreateWorkload{On: on, KeepIP: true} })},
		{Name: "overtake-workload", Needs: unhindered, Traits: ReusesAddress, Change: Sketch.RecreateWorkload,
			Steps: func(at Scene) []Step {
				return []Step{RecreateWorkload{On: at.On, KeepIP: true, Early: true}, Wait{For: at.Settle}, FinishRemovals{}}
			}},
		{Name: "swap-workloads", Needs: unhindered, Traits: Basic,
			Change: func(s Sketch) bool { return s.RemoveWorkload() && s.AddWorkload() },
			Steps: one(func(on selector.Hosts) Together {
				return Together{Steps: Steps{RemoveWorkload{On: on}, AddWorkload{On: on}}}
			})},
		{Name: "churn", Needs: unhindered, Change: Sketch.AddWorkload,
			Steps: one(func(on selector.Hosts) Churn { return Churn{On: on, Count: 1} })},
		{Name: "reuse-address", Wants: []fixtures.Need{"mobile-ip"}, Needs: unhindered, Steps: successor(AddWorkload{MAC: NewMAC}),
			// Every workload must hear the one announcement.
			Change: func(s Sketch) bool { return s.Whole(Machine&^partWorkloads) && s.RecreateWorkload() }},
		{Name: "hand-over-address", Wants: []fixtures.Need{"shared-subnet"}, Needs: unhindered, Steps: successor(AddWorkload{Tenant: 2}),
			Change: func(s Sketch) bool { return s.RemoveWorkload() && s.AddWorkloadOf(2) }},
		{Name: "late-removal", Needs: unhindered, Change: Sketch.RecreateWorkload, Steps: successor(AddWorkload{}, RemoveAgain{})},
		{Name: "vacate-node", Needs: unhindered, Change: vacate, Steps: func(at Scene) []Step {
			return []Step{RemoveWorkload{On: at.On, All: true}, Wait{For: at.Settle}, AddWorkload{On: at.On}}
		}},
		{Name: "burst", Needs: unhindered, Counts: []int{3, 5, 9, 11}, Change: burst,
			Steps: func(at Scene) []Step { return []Step{AddWorkload{On: at.On, Count: at.Count}} }},
	}
	for _, k := range moves {
		k.Aims, k.Spends = oneNode, partWorkloads
	}
	return append(moves, NewWorkload, &Move{
		Name: "add-tenant", Aims: []selector.Hosts{selector.Nodes}, Needs: unhindered, Spends: partWorkloads, Traits: Once,
		Change: func(s Sketch) bool { return s.AddWorkloadOf(3) },
		Steps:  one(func(on selector.Hosts) AddWorkload { return AddWorkload{On: on, Tenant: 3} }),
	}, &Move{
		Name: "move-workload", Aims: []selector.Hosts{selector.Peer}, Needs: unhindered, Spends: partWorkloads, Traits: ReusesAddress,
		Change: func(s Sketch) bool { return s.MoveWorkload(selector.Target, unhindered, partWorkloads) },
		Steps: one(func(on selector.Hosts) RecreateWorkload {
			return RecreateWorkload{On: on, To: selector.Target, KeepIP: true}
		}),
	})
}

// successor removes a workload, and gives its address to one that is added in its place.
func successor(add AddWorkload, then ...Step) func(Scene) []Step {
	return func(at Scene) []Step {
		add := add
		add.On, add.IPOf = at.On, LastRemoved
		return append([]Step{RemoveWorkload{On: at.On}, add}, then...)
	}
}

func vacate(s Sketch) bool {
	inhabited := s.Inhabited()
	for s.Inhabited() {
		s.RemoveWorkload()
	}
	return inhabited && s.AddWorkload()
}

func burst(s Sketch) bool {
	for range s.Count() - 1 {
		s.AddWorkload()
	}
	return s.AddWorkload()
}
