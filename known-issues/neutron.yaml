# For Debian 12's Neutron 21.0.0. docs/findings.md has the causes.
format: 1
issues:
  - &renamed
    scenario: identity/rename-*
    impl: neutron
    invariant: unique
    matches: host-ip .* belongs to both
    reason: A renamed node registers as a second agent on the same tunnel IP, and its ports stay bound to the first.
  - &renumbered
    scenario: ovs/ports-renumbered
    impl: neutron
    invariant: converge
    matches: still down .* "renumber the ports
    reason: The agent reads the numbers of its patch ports only when it makes them.
  - &database-lost
    scenario: ovs/database-lost
    impl: neutron
    invariant: converge
    matches: still down .* "lose the OVS database
    reason: Nova plugs the workloads' ports into that database, and no part of Neutron does.
  - scenario: ovs/restart-with-flow-restore
    impl: neutron
    invariant: hitless
    matches: during "restart OVS on \S+ restoring its flows"
    reason: Open vSwitch flushes the restored flows when it gives the bridges their controller back.
  - scenario: control/missed-update
    impl: neutron,l2pop=on
    invariant: converge
    matches: still down .* "heal
    reason: l2population announces a port once, to queues that do not outlast RabbitMQ.
  - scenario: control/silent-drop
    impl: neutron
    invariant: converge
    matches: still down .* "add a node"
    ceiling: 4m
    reason: RabbitMQ hands the update to the dead connection, which it gives up later than the agent does.
  - scenario: node/removed-while-agent-down
    impl: neutron
    invariant: match
    matches: still has the port vxlan-\S+ to \S+ on br-tun
    reason: The agent deletes a tunnel port only on a message, and at its start it cleans up flows but no ports.
  - &unicast-kept
    scenario: node/removed-while-agent-down
    impl: neutron,l2pop=on
    invariant: match
    matches: still has the flow table=20,priority=2,dl_vlan
    reason: Of a node's last ports that are deleted at once, the first takes the tunnel, and the others' flows then stay.
  - &agent-exits
    scenario: ovs/*
    impl: neutron,patch=none
    invariant: converge
    note: neutron-openvswitch-agent on \S+ exited with status 1 by itself
    ceiling: 45s
    reason: >-
      After an OVS restart that falls late in its poll, the agent dies of ovsdbapp's TimeoutException,
      and only its next start brings the flows back.
    report: https://bugs.launchpad.net/neutron/+bug/1988457
  # The same crash, where the network came back in time. Every family has scenarios that may restart OVS.
  - scenario: "*"
    impl: neutron,patch=none
    invariant: survive
    matches: ^neutron-openvswitch-agent on \S+ died of .*TimeoutException
    note: neutron-openvswitch-agent on \S+ exited with status 1 by itself
    reason: After an OVS restart that falls late in its poll, the agent dies of ovsdbapp's TimeoutException.
    report: https://bugs.launchpad.net/neutron/+bug/1988457

  - {<<: *agent-exits, scenario: explore/*restart-ovs*}
  - {<<: *unicast-kept, scenario: control/node-replaced}
  - {<<: *unicast-kept, scenario: explore/*-node*}
  - {<<: *renamed, scenario: explore/*rename*}
  - scenario: explore/*rename*
    impl: neutron
    invariant: isolate
    matches: after "rename
    reason: The ports of all tenants share the dead VLAN until the former agent's flows are deleted.
  - {<<: *renumbered, scenario: explore/*renumber-ports*}
  - {<<: *database-lost, scenario: explore/*lose-database*}

  - {scenario: ovs/restart-l2pop, impl: "neutron,l2pop=off", skip: true, reason: l2population is off.}
  - {scenario: lease/*, impl: neutron, skip: true, reason: Neutron leases no subnets to nodes.}
  - {scenario: crash/between-lbr0-and-tun0, impl: neutron, skip: true, reason: Neutron leases no subnets to nodes.}
  - {scenario: identity/duplicate-host-ip, impl: neutron, skip: true, reason: Only an agent can register a node.}
  - {scenario: control/watch-compacted, impl: neutron, skip: true, reason: Neutron's store keeps no revisions.}
  - {scenario: host/gateway-address-changed, impl: neutron, skip: true, reason: No link of a host is a gateway.}
  - {scenario: host/mac-changed, impl: neutron, skip: true, reason: No link of a host is a gateway.}
  - {scenario: host/tunnel-mac-changed, impl: neutron, skip: true, reason: Its tunnels are ports of OVS.}
  - {scenario: host/routes-flushed, impl: neutron, skip: true, reason: Neutron uses no routes of the host.}
  - {scenario: host/firewall-flushed, impl: neutron, skip: true, reason: The agent runs with no firewall.}
  - {scenario: host/mtu-reconfigured, impl: neutron, skip: true, reason: "The MTU belongs to a network, not to an agent."}
