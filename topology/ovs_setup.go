package topology

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/reconverge/reconverge/topology/internal/ovs"
	"github.com/reconverge/reconverge/topology/internal/sandbox"
)

// ovsBuild is the Open vSwitch of one root file system.
type ovsBuild struct {
	version       ovs.Version
	schemaVersion string
	emptyDatabase []byte
}

// ovsBuilds spares each host the programs that tell the same on all.
type ovsBuilds struct {
	mu     sync.Mutex
	byRoot map[string]*ovsBuild
}

// build is the OVS that the host would start now.
func (o *OVS) build(ctx context.Context) (*ovsBuild, error) {
	builds, root := &o.host.lab.builds, o.host.Disk.upgradedTo()
	builds.mu.Lock()
	defer builds.mu.Unlock()
	if known := builds.byRoot[root]; known != nil {
		return known, nil
	}
	output, err := o.Run(ctx, ovs.Describe...)
	if err != nil {
		return nil, err
	}
	build := &ovsBuild{}
	if err := o.host.Enter(func() (err error) {
		build.version, build.schemaVersion, build.emptyDatabase, err = ovs.Description(output)
		return err
	}); err != nil {
		return nil, err
	}
	builds.byRoot[root] = build
	return build, nil
}

// makeOVSFolders gives the host the folders that a package of OVS does.
func makeOVSFolders() (err error) {
	for _, dir := range []string{ovs.RunDir, filepath.Dir(ovs.Database), ovs.LogDir, ovs.ConfigDir} {
		err = errors.Join(err, sandbox.MakeWritable(dir))
	}
	// Whatever the machine has there belongs to its own switch.
	_ = os.Remove(ovs.ConfigDir + "/conf.db")
	if target, _ := os.Readlink(ovs.SystemIDFile); target != "" {
		_ = os.Remove(ovs.SystemIDFile)
	}
	return errors.Join(err, os.Symlink(ovs.Database, ovs.ConfigDir+"/conf.db"))
}

// prepareDatabase creates a missing database, and converts one of another schema, as ovs-ctl does.
func (o *OVS) prepareDatabase() error {
	h := o.host
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	build, err := o.build(ctx)
	if err != nil {
		return err
	}
	var current bool
	err = h.Enter(func() (err error) {
		current, err = ovs.HasSchemaOf(build.emptyDatabase)
		return err
	})
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = h.Disk.WriteFile(ovs.Database, build.emptyDatabase, 0o640)
	case err == nil && !current:
		// A database that is given up is told of only here.
		_, err = o.run(ctx, Command{Name: "ovsdb-tool", Argv: ovs.Convert})
		if err == nil && h.lab.Datapath() == Userspace {
			err = h.Enter(resetTaps)
		}
	}
	if err == nil {
		o.serving.Store(build)
	}
	return err
}

// identify is the arguments of ovs-vsctl that record what ovs-ctl does, or none if the database is the implementation's.
func (o *OVS) identify() ([]string, error) {
	h, build := o.host, o.serving.Load()
	if build == nil {
		return nil, nil
	}
	identity := ovs.Identity{Hostname: h.Name(), Version: build.version, SchemaVersion: build.schemaVersion}
	err := h.Enter(func() error {
		content, err := os.ReadFile(ovs.SystemIDFile)
		if identity.SystemID = strings.TrimSpace(string(content)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		h.madeUpSystemID = uuid.NewString()
		identity.SystemID = h.madeUpSystemID
		_ = writeFile(ovs.SystemIDFile, []byte(identity.SystemID+"\n"), 0o644) // ovs-ctl goes on too, on a full disk
		return nil
	})
	identity.Configured = identity.SystemID != h.madeUpSystemID
	return identity.Record(), err
}

// recordIdentity needs no ovs-vswitchd.
func (o *OVS) recordIdentity(ctx context.Context) error {
	o.restoring.Lock()
	defer o.restoring.Unlock()
	identity, err := o.identify()
	if err == nil && identity != nil {
		_, err = o.Run(ctx, append([]string{"ovs-vsctl", "--no-wait", "--", "init"}, identity...)...)
	}
	return err
}

// learnVersion finds out which ovs-vswitchd has just started.
func (o *OVS) learnVersion(ctx context.Context, labs bool) error {
	if !labs {
		output, _ := o.Run(ctx, "ovs-appctl", "--timeout=5", "version") // one with no pidfile stays unknown
		o.version.Store(new(ovs.ParseVersion(output)))
		return nil
	}
	build, err := o.build(ctx)
	if err == nil {
		o.version.Store(&build.version)
	}
	return err
}

// spareTunnels is the arguments of ovs-vsctl that work around a bug, on the versions that have it.
func (o *OVS) spareTunnels() []string {
	version := o.version.Load()
	switch {
	case version == nil:
		return nil
	case !o.FaultyCache():
		return ovs.RemoveSpareTunnels()
	}
	o.host.lab.note("the lab keeps idle tunnel ports on %s, because OVS %s can misdirect packets when the last one goes and comes back",
		ovs.UnderlayBridge, version)
	return ovs.AddSpareTunnels()
}
