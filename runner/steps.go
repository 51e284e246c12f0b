package runner

import (
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/runner/internal/steps"
)

// Role selects a host's services by their role or name. The empty value is the agent or, on a host
// that is no node and has none, every service.
type Role = selector.Role

// Hosts that need no lab to be named.
const (
	// Nodes is every node, and Control every host of the group "control".
	Nodes   = selector.Nodes
	Control = selector.Control
	// Newest is the node that was added last.
	Newest = selector.Newest
	// Gateways is those that the manifest declares. ActiveGateway is the one that carries the probes when the step
	// begins, and StandbyGateway the others that are on.
	Gateways       = selector.Gateways
	ActiveGateway  = selector.ActiveGateway
	StandbyGateway = selector.StandbyGateway
	// Members is the hosts of the first group that says who leads. Of those that have its quorum when the step begins,
	// Leader is the one that leads, Followers the others, and Follower the first of these.
	Members   = selector.Members
	Leader    = selector.Leader
	Follower  = selector.Follower
	Followers = selector.Followers
)

// The steps on a service.
type (
	// Stop ends a service as an init system would, and keeps it down.
	Stop = steps.Stop
	// Start starts a service that is down, and waits until it is ready.
	Start = steps.Start
	// Restart is Stop and Start.
	Restart = steps.Restart
	// Kill crashes a service. Its restart policy decides what follows.
	Kill = steps.Kill
	// OutOfMemory kills a service's largest process, as the kernel would.
	OutOfMemory = steps.OutOfMemory
	// Pause freezes a service until Resume.
	Pause = steps.Pause
	// Resume lets a paused service go on.
	Resume = steps.Resume
	// CrashAt starts a service, and kills it at an exact change that it makes.
	CrashAt = steps.CrashAt
	// BreakConfig restarts a service without its configuration, until its start limit is hit.
	BreakConfig = steps.BreakConfig
	// MendConfig puts back what BreakConfig took, and starts the service.
	MendConfig = steps.MendConfig
)

// The steps on Open vSwitch.
type (
	// RestartOVS stops and starts both daemons. Ports stay, and flows go.
	RestartOVS = steps.RestartOVS
	// DeleteFlows empties the flow tables of a bridge, or of all the implementation's.
	DeleteFlows = steps.DeleteFlows
	// LoseDatabase restarts both daemons on an empty database.
	LoseDatabase = steps.LoseDatabase
	// RenumberPorts gives the ports other OpenFlow numbers.
	RenumberPorts = steps.RenumberPorts
)

// The steps on a node's container engine, under --runtime docker.
type (
	// StopDocker stops the engine, which ends its workloads, and keeps it down.
	StopDocker = steps.StopDocker
	// StartDocker starts the engine, and brings its workloads back in new containers.
	StartDocker = steps.StartDocker
)

// The steps on a whole host.
type (
	// AddNode adds a node, starts it and gives it workloads.
	AddNode = steps.AddNode
	// RemoveNode switches a node off for good, and has the control plane forget it.
	RemoveNode = steps.RemoveNode
	// Reboot is PowerOff and PowerOn.
	Reboot = steps.Reboot
	// PowerOff pulls a host's plug. Only its disk stays.
	PowerOff = steps.PowerOff
	// PowerOn boots a host, and brings its workloads back as a runtime would.
	PowerOn = steps.PowerOn
)

// The steps on a node's identity and lease, and on the store.
type (
	// Rename restarts a node's agent under a new name, which may be accepted or cleanly refused.
	Rename = steps.Rename
	// RetireOldName removes the old record and starts the agent, if Rename was refused.
	RetireOldName = steps.RetireOldName
	// RegisterTwin registers a second node with the host IP of an existing one.
	RegisterTwin = steps.RegisterTwin
	// EditLease changes a node's subnet: through the API or, if that refuses, in the store.
	EditLease = steps.EditLease
	// Unregister has the control plane forget a node, and leaves the machine as it is.
	Unregister = steps.Unregister
	// RequireNewSubnet fails unless a node has another subnet than it had before Unregister.
	RequireNewSubnet = steps.RequireNewSubnet
	// DeleteLease deletes a node's lease from the store.
	DeleteLease = steps.DeleteLease
	// CompactStore drops the store's past revisions.
	CompactStore = steps.CompactStore
	// Operate runs any of the manifest's operations.
	Operate = steps.Operate
)

// The steps on workloads.
type (
	// AddWorkload creates a workload and has the implementation attach it.
	AddWorkload = steps.AddWorkload
	// RemoveWorkload has the implementation detach a workload, and destroys it.
	RemoveWorkload = steps.RemoveWorkload
	// RecreateWorkload removes a workload and adds it again, perhaps on another node or with its address.
	RecreateWorkload = steps.RecreateWorkload
	// RemoveAgain delivers the removal of a workload that has gone once more.
	RemoveAgain = steps.RemoveAgain
	// FinishRemovals delivers the removals that RecreateWorkload has held back.
	FinishRemovals = steps.FinishRemovals
	// Churn makes workloads come and go.
	Churn = steps.Churn
	// RecreateLost recreates the workloads that the implementation reports as lost, on the clock.
	RecreateLost = steps.RecreateLost
)

// Network is one of the lab's two networks. The empty value is Underlay.
type Network = steps.Network

// The networks.
const (
	Underlay   = steps.Underlay
	Management = steps.Management
	External   = steps.External
)

// Direction is which of a host's packets a fault meets. The empty value is both ways.
type Direction = steps.Direction

// The directions, as the host sees them.
const (
	In  = steps.In
	Out = steps.Out
)

// The steps on a network.
type (
	// Blackhole silently drops everything to and from a host on one network.
	Blackhole = steps.Blackhole
	// Partition drops the packets between two sets of hosts.
	Partition = steps.Partition
	// Refuse answers everything to and from a host with a TCP reset or an ICMP error.
	Refuse = steps.Refuse
	// DropConnections silently drops the TCP connections that a host has open on the management network.
	DropConnections = steps.DropConnections
	// LosePackets drops a share of a host's packets.
	LosePackets = steps.LosePackets
	// Flap takes the carrier of a host's link away and gives it back, over and over.
	Flap = steps.Flap
	// ShrinkMTU silently drops the larger packets to and from a host.
	ShrinkMTU = steps.ShrinkMTU
	// Delay holds back the packets to a host. It needs a kernel with netem.
	Delay = steps.Delay
)

// Table is something that a host's kernel keeps, and Flush empties.
type Table = steps.Table

// The tables.
const (
	Routes     = steps.Routes
	Rules      = steps.Rules
	Firewall   = steps.Firewall
	Neighbours = steps.Neighbours
	Conntrack  = steps.Conntrack
)

// The steps on a host's links, tables and files.
type (
	// ChangeAddress replaces a link's address by hand.
	ChangeAddress = steps.ChangeAddress
	// ChangeMAC replaces a link's MAC address by hand.
	ChangeMAC = steps.ChangeMAC
	// ChangeMTU replaces a link's MTU by hand.
	ChangeMTU = steps.ChangeMTU
	// LinkDown sets a link down, and perhaps up again.
	LinkDown = steps.LinkDown
	// DeleteLink deletes one of the implementation's links.
	DeleteLink = steps.DeleteLink
	// RecreateLink deletes a link and creates it again.
	RecreateLink = steps.RecreateLink
	// Flush empties a table of a host's kernel.
	Flush = steps.Flush
	// DeleteFile deletes files or folders.
	DeleteFile = steps.DeleteFile
	// TruncateFile cuts files short.
	TruncateFile = steps.TruncateFile
	// BackUpDisk copies the disk of a host that is off.
	BackUpDisk = steps.BackUpDisk
	// RestoreDisk takes a host that is off back to its last BackUpDisk.
	RestoreDisk = steps.RestoreDisk
	// FillDisk leaves no room on a host's disk.
	FillDisk = steps.FillDisk
	// Command runs a shell script on a host. It must fail if its fault did not land.
	Command = steps.Command
)

// Workloads selects workloads by a list, separated by commas, of their names and of nodes. A node stands for its newest.
type Workloads = steps.Workloads

// The steps on what a manifest offers.
type (
	// GiveAddress gives a workload one more public address.
	GiveAddress = steps.GiveAddress
	// MoveAddress moves a public address to another workload.
	MoveAddress = steps.MoveAddress
	// TakeAddress takes a public address away.
	TakeAddress = steps.TakeAddress
	// AddService adds a virtual address that leads to any of some backends.
	AddService = steps.AddService
	// SetBackends replaces a service's backends.
	SetBackends = steps.SetBackends
	// RemoveService removes a service.
	RemoveService = steps.RemoveService
	// Deny keeps one workload from a port of another.
	Deny = steps.Deny
	// Allow removes such a rule, and has the port probed.
	Allow = steps.Allow
	// NarrowWayOut gives the way to the outside a smaller MTU.
	NarrowWayOut = steps.NarrowWayOut
	// Renew has workloads renew their DHCP leases.
	Renew = steps.Renew
	// Migrate moves a workload to another node, with its addresses, MAC and open connections.
	Migrate = steps.Migrate
)

// The steps that time others.
type (
	// Wait lets time pass while a fault is active.
	Wait = steps.Wait
	// Outlast waits past the time-outs that the hosts show, with traffic or without.
	Outlast = steps.Outlast
	// Heal ends the faults that are active: all, or those of some hosts.
	Heal = steps.Heal
	// Together carries out steps at the same time.
	Together = steps.Together
)
