package evidence

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/record"
	"github.com/reconverge/reconverge/topology"
)

// readLimit bounds a snapshot.
const readLimit = 30 * time.Second

// scope is what a snapshot has beside the rows and the workloads.
type scope struct {
	hosts bool
	// inventory adds the groups that no flow uses, and what the services hold.
	inventory bool
	// tables adds what only a diagnosis reads. It compares two snapshots, so no check after the baseline pays for that.
	tables bool
}

// Snapshot reads the control plane's rows and the workloads and, if full, the hosts with their OVS.
func Snapshot(driver *fixtures.Driver, r *record.Recorder, full bool) *history.Snapshot {
	step, baseline := r.Step().Index, false
	r.Read(func(h *history.History) {
		baseline = slices.ContainsFunc(h.Checks, func(c history.Check) bool { return c.Baseline && c.Step == step })
	})
	return snapshot(driver, r, scope{hosts: full, tables: baseline})
}

// Inventory is a full snapshot that also has the groups that no flow uses, and what the services hold.
func Inventory(driver *fixtures.Driver, r *record.Recorder) *history.Snapshot {
	return snapshot(driver, r, scope{hosts: true, inventory: true})
}

func snapshot(driver *fixtures.Driver, r *record.Recorder, wanted scope) *history.Snapshot {
	ctx, cancel := context.WithTimeout(context.Background(), readLimit)
	defer cancel()
	s := &history.Snapshot{At: r.Now(), Step: r.Step().Index}
	var readers errgroup.Group
	readers.SetLimit(fixtures.Concurrency())
	var unlisted error
	readers.Go(func() error {
		s.Rows, unlisted = Rows(ctx, driver)
		return nil
	})
	hosts := slices.DeleteFunc(driver.Lab.Hosts(), func(h *topology.Host) bool {
		if !h.Running() {
			s.Off = append(s.Off, h.Name())
		}
		return !h.Running() || !wanted.hosts
	})
	var halfOpen map[string]bool
	var unread error
	if wanted.inventory {
		halfOpen, unread = driver.Lab.HalfOpen()
	}
	workloads := workloadsByHost(driver)
	s.Hosts = make([]history.HostState, len(hosts))
	for i, h := range hosts {
		readers.Go(func() error {
			if s.Hosts[i] = readHost(ctx, h, workloads[h.ID], wanted); wanted.inventory {
				s.Hosts[i].Held = readHeld(h, halfOpen)
			}
			return nil
		})
	}
	for _, w := range driver.Workloads() {
		stack, err := readStack(w.Netlink())
		unread = errors.Join(unread, err)
		s.Workloads = append(s.Workloads, history.WorkloadState{Name: w.Name, Node: w.Host.ID, Tenant: w.Tenant, Stack: stack})
	}
	_ = readers.Wait() // they report through the snapshot
	if err := errors.Join(unlisted, unread); err != nil {
		s.Unlisted = err.Error()
	}
	return s
}

// Rows lists what the control plane holds.
func Rows(ctx context.Context, driver *fixtures.Driver) (rows []history.Row, err error) {
	listed, err := driver.State(ctx)
	byContainer := map[string]string{}
	for _, w := range driver.Workloads() {
		byContainer[w.ContainerID()] = w.Name
	}
	for _, row := range listed {
		row.Owner = cmp.Or(byContainer[row.Owner], row.Owner)
		rows = append(rows, history.Row(row))
	}
	return rows, err
}

func readHost(ctx context.Context, h *topology.Host, workloads []*topology.Workload, wanted scope) history.HostState {
	state := history.HostState{ID: h.ID, Name: h.Name()}
	var err error
	if state.Stack, err = readStack(h.Netlink()); err == nil {
		var tables reading
		tables, err = readTables(h)
		if state.Entries = tables.entries(); wanted.tables {
			tables.complete(h, &state.Stack, err)
			state.Namespaces = readNamespaces(h, workloads, state.Tables)
		}
	}
	networks := h.LabLinks()
	for i, link := range state.Links {
		state.Links[i].Network = networks[link.Name]
	}
	if err == nil && h.OVS() != nil {
		state.Bridges, err = readBridges(ctx, h.OVS(), wanted.inventory)
	}
	if err != nil {
		state.Unread = h.ID + ": " + err.Error()
	}
	return state
}

func readBridges(ctx context.Context, ovs *topology.OVS, allGroups bool) (bridges []history.Bridge, err error) {
	if !ovs.Responsive() {
		return nil, errors.New("OVS is not running")
	}
	found, err := ovs.Bridges(ctx)
	for _, bridge := range found {
		state := history.Bridge{Name: bridge.Name, Flows: bridge.Flows}
		for _, port := range bridge.Ports {
			state.Ports = append(state.Ports, history.Port(port))
		}
		if err == nil && (allGroups || slices.ContainsFunc(bridge.Flows, func(flow string) bool { return strings.Contains(flow, "group:") })) {
			state.Groups, err = ovs.Groups(ctx, bridge.Name)
		}
		bridges = append(bridges, state)
	}
	return bridges, err
}

func workloadsByHost(driver *fixtures.Driver) map[string][]*topology.Workload {
	byHost := map[string][]*topology.Workload{}
	for _, w := range driver.Workloads() {
		byHost[w.Host.ID] = append(byHost[w.Host.ID], w.Workload)
	}
	return byHost
}
