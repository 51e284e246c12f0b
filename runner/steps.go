package runner

import "github.com/reconverge/reconverge/runner/internal/plan"

// Role selects a host's services by their role or name. The empty value is the agent or, on a host
// that is no node and has none, every service.
type Role = plan.Role

// Hosts that need no lab to be named.
const (
	// Nodes is every node, and Control every host of the group "control".
	Nodes   = plan.Nodes
	Control = plan.Control
	// Newest is the node that was added last.
	Newest = plan.Newest
)

// The steps on a service.
type (
	// Stop ends a service as an init system would, and keeps it down.
	Stop = plan.Stop
	// Start starts a service that is down, and waits until it is ready.
	Start = plan.Start
	// Restart is Stop and Start.
	Restart = plan.Restart
	// Kill crashes a service. Its restart policy decides what follows.
	Kill = plan.Kill
	// Pause freezes a service until Resume.
	Pause = plan.Pause
	// Resume lets a paused service go on.
	Resume = plan.Resume
	// CrashAt starts a service, and kills it at an exact change that it makes.
	CrashAt = plan.CrashAt
	// BreakConfig restarts a service without its configuration, until its start limit is hit.
	BreakConfig = plan.BreakConfig
	// MendConfig puts back what BreakConfig took, and starts the service.
	MendConfig = plan.MendConfig
)

// The steps on Open vSwitch.
type (
	// RestartOVS stops and starts both daemons. Ports stay, and flows go.
	RestartOVS = plan.RestartOVS
	// DeleteFlows empties the flow tables of a bridge, or of all the implementation's.
	DeleteFlows = plan.DeleteFlows
	// LoseDatabase restarts both daemons on an empty database.
	LoseDatabase = plan.LoseDatabase
	// RenumberPorts gives the ports other OpenFlow numbers.
	RenumberPorts = plan.RenumberPorts
)

// The steps on a node's container engine, under --runtime docker.
type (
	// StopDocker stops the engine, which ends its workloads, and keeps it down.
	StopDocker = plan.StopDocker
	// StartDocker starts the engine, and brings its workloads back in new containers.
	StartDocker = plan.StartDocker
)

// The steps on a whole host.
type (
	// AddNode adds a node, starts it and gives it workloads.
	AddNode = plan.AddNode
	// RemoveNode switches a node off for good, and has the control plane forget it.
	RemoveNode = plan.RemoveNode
	// Reboot is PowerOff and PowerOn.
	Reboot = plan.Reboot
	// PowerOff pulls a host's plug. Only its disk stays.
	PowerOff = plan.PowerOff
	// PowerOn boots a host, and brings its workloads back as a runtime would.
	PowerOn = plan.PowerOn
)

// The steps on a node's identity and lease, and on the store.
type (
	// Rename restarts a node's agent under a new name, which may be accepted or cleanly refused.
	Rename = plan.Rename
	// RetireOldName removes the old record and starts the agent, if Rename was refused.
	RetireOldName = plan.RetireOldName
	// RegisterTwin registers a second node with the host IP of an existing one.
	RegisterTwin = plan.RegisterTwin
	// EditLease changes a node's subnet: through the API or, if that refuses, in the store.
	EditLease = plan.EditLease
	// Unregister has the control plane forget a node, and leaves the machine as it is.
	Unregister = plan.Unregister
	// RequireNewSubnet fails unless a node has another subnet than it had before Unregister.
	RequireNewSubnet = plan.RequireNewSubnet
	// DeleteLease deletes a node's lease from the store.
	DeleteLease = plan.DeleteLease
	// CompactStore drops the store's past revisions.
	CompactStore = plan.CompactStore
	// Operate runs any of the manifest's operations.
	Operate = plan.Operate
)

// The steps on workloads.
type (
	// AddWorkload creates a workload and has the implementation attach it.
	AddWorkload = plan.AddWorkload
	// RemoveWorkload has the implementation detach a workload, and destroys it.
	RemoveWorkload = plan.RemoveWorkload
	// RecreateWorkload removes a workload and adds it again, perhaps on another node or with its address.
	RecreateWorkload = plan.RecreateWorkload
	// Churn makes workloads come and go.
	Churn = plan.Churn
	// RecreateLost recreates the workloads that the implementation reports as lost, on the clock.
	RecreateLost = plan.RecreateLost
)

// Network is one of the lab's two networks. The empty value is Underlay.
type Network = plan.Network

// The networks.
const (
	Underlay   = plan.Underlay
	Management = plan.Management
)

// Direction is which of a host's packets a fault meets. The empty value is both ways.
type Direction = plan.Direction

// The directions, as the host sees them.
const (
	In  = plan.In
	Out = plan.Out
)

// The steps on a network.
type (
	// Blackhole silently drops everything to and from a host on one network.
	Blackhole = plan.Blackhole
	// Refuse answers everything to and from a host with a TCP reset or an ICMP error.
	Refuse = plan.Refuse
	// DropConnections silently drops the TCP connections that a host has open on the management network.
	DropConnections = plan.DropConnections
	// LosePackets drops a share of a host's packets.
	LosePackets = plan.LosePackets
	// Flap takes the carrier of a host's link away and gives it back, over and over.
	Flap = plan.Flap
	// ShrinkMTU silently drops the larger packets to and from a host.
	ShrinkMTU = plan.ShrinkMTU
	// Delay holds back the packets to a host. It needs a kernel with netem.
	Delay = plan.Delay
)

// Table is something that a host's kernel keeps, and Flush empties.
type Table = plan.Table

// The tables.
const (
	Routes     = plan.Routes
	Firewall   = plan.Firewall
	Neighbours = plan.Neighbours
	Conntrack  = plan.Conntrack
)

// The steps on a host's links, tables and files.
type (
	// ChangeAddress replaces a link's address by hand.
	ChangeAddress = plan.ChangeAddress
	// ChangeMAC replaces a link's MAC address by hand.
	ChangeMAC = plan.ChangeMAC
	// ChangeMTU replaces a link's MTU by hand.
	ChangeMTU = plan.ChangeMTU
	// DeleteLink deletes one of the implementation's links.
	DeleteLink = plan.DeleteLink
	// RecreateLink deletes a link and creates it again.
	RecreateLink = plan.RecreateLink
	// Flush empties a table of a host's kernel.
	Flush = plan.Flush
	// DeleteFile deletes files or folders.
	DeleteFile = plan.DeleteFile
	// TruncateFile cuts files short.
	TruncateFile = plan.TruncateFile
	// FillDisk leaves no room on a host's disk.
	FillDisk = plan.FillDisk
	// Command runs a shell script on a host. It must fail if its fault did not land.
	Command = plan.Command
)

// The steps that time others.
type (
	// Wait lets time pass while a fault is held.
	Wait = plan.Wait
	// Heal ends the faults that are held: all, or those of some hosts.
	Heal = plan.Heal
	// Together carries out steps at the same time.
	Together = plan.Together
)
