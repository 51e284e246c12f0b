package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/topology"
)

//go:embed pingall.py
var pingAll string

// errand is what a sandbox is to time.
type errand struct {
	What  subject
	Nodes int
}

type subject string

const (
	bareLab     subject = "a bare lab"
	onlyDaemons subject = "only the daemons"
	mininet     subject = "Mininet"
)

func inSandbox(e errand) timing {
	return func() (took time.Duration, err error) {
		sandbox, err := topology.StartSandbox()
		if err != nil {
			return 0, err
		}
		if err = json.NewEncoder(sandbox).Encode(e); err == nil {
			err = json.NewDecoder(sandbox).Decode(&took)
		}
		if printed := sandbox.Close(); err != nil {
			return 0, fmt.Errorf("%s with %d nodes: %w: %s", e.What, e.Nodes, err, printed)
		}
		return took, nil
	}
}

// serve is the sandbox's side of inSandbox.
func serve(caller io.ReadWriter) error {
	var e errand
	if err := json.NewDecoder(caller).Decode(&e); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	took, err := e.time(ctx)
	if failure, ok := errors.AsType[*topology.ProgramError](err); ok {
		return fmt.Errorf("%w\n%s", err, strings.Join(failure.Log, "\n"))
	} else if err != nil {
		return err
	}
	return json.NewEncoder(caller).Encode(took)
}

// time gives a baseline a host to run on, and Mininet its switch daemons too, before the clock starts.
func (e errand) time(ctx context.Context) (time.Duration, error) {
	began := time.Now()
	lab, err := topology.NewLab(topology.Config{
		Root: "/", Datapath: topology.Userspace, Programs: []string{daemonsProgram},
		OnService: func(topology.ServiceEvent) {}, OnLog: func(string, string, []byte) {},
	})
	if err != nil {
		return 0, err
	}
	if e.What == bareLab {
		err := build(ctx, lab, e.Nodes, true)
		return time.Since(began), err
	}
	if err := build(ctx, lab, 1, e.What == mininet); err != nil {
		return 0, err
	}
	host := lab.Hosts()[0]
	if e.What == onlyDaemons {
		output, err := host.Run(ctx, topology.Command{Argv: []string{daemonsProgram, strconv.Itoa(e.Nodes)}})
		if err != nil {
			return 0, err
		}
		return time.ParseDuration(strings.TrimSpace(string(output)))
	}
	began = time.Now()
	_, err = host.Run(ctx, topology.Command{Argv: []string{"/usr/bin/python3", "-c", pingAll, strconv.Itoa(e.Nodes)}})
	return time.Since(began), err
}

// build keeps the driver's order: all hosts, then their switches.
func build(ctx context.Context, lab *topology.Lab, nodes int, withOVS bool) error {
	for index := 1; index <= nodes; index++ {
		if _, err := lab.AddHost(topology.HostConfig{ID: fmt.Sprint("node-", index), Group: fixtures.NodeGroup, Index: index}); err != nil {
			return err
		}
	}
	onEach := func(do func(*topology.Host) error) error {
		var all errgroup.Group
		all.SetLimit(fixtures.Concurrency())
		for _, host := range lab.Hosts() {
			all.Go(func() error { return do(host) })
		}
		return all.Wait()
	}
	if err := onEach((*topology.Host).PowerOn); err != nil || !withOVS {
		return err
	}
	return onEach(func(host *topology.Host) error {
		ovs, err := host.AddOVS(topology.OVSConfig{})
		if err == nil {
			err = fixtures.StartService(ctx, ovs.Database)
		}
		if err == nil {
			err = fixtures.StartService(ctx, ovs.Switch)
		}
		return err
	})
}
