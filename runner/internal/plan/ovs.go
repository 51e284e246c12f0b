package plan

import (
	"cmp"
	"time"
)

func init() {
	define(map[string]Step{
		"restart-ovs": RestartOVS{}, "delete-flows": DeleteFlows{}, "lose-database": LoseDatabase{}, "renumber-ports": RenumberPorts{},
	})
}

// RestartOVS stops and starts both daemons, as a package upgrade does. Ports stay, and flows go. For
// one daemon alone, use a service step with the role vswitchd or ovsdb.
type RestartOVS struct {
	On Hosts `yaml:"on,omitempty"`
	// For is how long they stay down.
	For time.Duration `yaml:"for,omitempty"`
	// RestoreFlows saves the flows and puts them back, as "ovs-ctl restart" does. For then keeps only ovs-vswitchd down.
	RestoreFlows bool `yaml:"restore-flows,omitempty"`
}

func (s RestartOVS) about() About {
	text := "restart OVS on {on}"
	if s.RestoreFlows {
		text += ", restoring its flows"
	}
	if s.For > 0 {
		text += ", down" + lasting(s.For)
	}
	return fault(s.On, "ovs", text, "ovs")
}

// DeleteFlows empties the flow tables of a bridge, or of all the implementation's.
type DeleteFlows struct {
	On Hosts `yaml:"on,omitempty"`
	// Bridge is the name of an OVS bridge.
	Bridge string `yaml:"bridge,omitempty"`
}

func (s DeleteFlows) about() About {
	return fault(s.On, "ovs", "delete the flows of "+cmp.Or(s.Bridge, "every bridge")+" on {on}", append(linkNeeds(s.Bridge), "ovs")...)
}

// LoseDatabase stops both daemons, deletes their database, and starts them on an empty one. Bridges,
// ports and flows go. The lab restores its underlay, and nothing of the implementation's.
type LoseDatabase struct {
	On Hosts `yaml:"on,omitempty"`
}

func (s LoseDatabase) about() About {
	return fault(s.On, "ovs", "lose the OVS database of {on}", "ovs")
}

// RenumberPorts gives other OpenFlow numbers to the ports of a bridge, or of all the implementation's.
// Internal ports, and those whose number the implementation has asked for, keep theirs.
type RenumberPorts struct {
	On Hosts `yaml:"on,omitempty"`
	// Bridge is the name of an OVS bridge.
	Bridge string `yaml:"bridge,omitempty"`
}

func (s RenumberPorts) about() About {
	return fault(s.On, "ovs", "renumber the ports of "+cmp.Or(s.Bridge, "every bridge")+" on {on}", append(linkNeeds(s.Bridge), "ovs")...)
}
