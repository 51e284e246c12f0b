# For Debian 12's Neutron 21.0.0. docs/findings.md has the causes.
format: 1
issues:
  - scenario: [identity/rename-*, explore/*rename*]
    impl: neutron
    invariant: unique
    step: [rename, reboot]
    matches: ^host-ip \S+ belongs to both \S+ and \S+, \S+ after "(rename|reboot \S+ as)
    reason: A renamed node registers as a second agent on the same tunnel IP.

  - scenario: [identity/rename-node, identity/rename-after-crash, explore/*rename*]
    impl: neutron
    invariant: converge
    step: [rename, retire-old-name, recreate-lost]
    paths: {touching: faulted, classes: [local, cross]}
    matches: still down
    cause: the port \S+ of br-int has the tag 4095
    reason: A renamed node's ports stay bound to its old name, so its agent moves them to the dead VLAN.

  - scenario: [identity/rename-node, identity/rename-after-crash, explore/*rename*]
    impl: neutron
    invariant: isolate
    step: rename
    paths: {between: [faulted, faulted], classes: [local]}
    cause: the port \S+ of br-int has the tag 4095
    intermittent: true
    reason: After a rename the ports of all tenants share the dead VLAN, until the former agent's flows are deleted.

  - scenario: [ovs/ports-renumbered, explore/*renumber-ports*]
    impl: neutron
    invariant: converge
    step: renumber-ports
    paths: {touching: faulted, classes: [cross]}
    matches: still down
    cause: the flow for patch-int still uses the old port number
    reason: The agent reads the numbers of its patch ports only when it makes them.

  - scenario: [ovs/database-lost, explore/*lose-database*]
    impl: neutron
    invariant: converge
    step: lose-database
    paths: {touching: faulted, classes: [local, cross]}
    matches: still down
    cause: \(the link of \S+\) is on no bridge
    reason: Nova plugs the workloads' ports into that database, and no part of Neutron does.

  - scenario: [ovs/restart-with-many, explore/*restart-ovs*]
    impl: neutron,l2pop=on
    invariant: converge
    step: restart-ovs
    paths: {touching: faulted, classes: [cross]}
    matches: still down
    cause: br-tun table 20. no flow for
    # An agent that dies of the restart asks for everything when it is back.
    intermittent: true
    reason: After a restart of OVS the server sends a network's tunnels again only to a node that has one or two of its ports.

  - scenario: disk/full
    impl: neutron,l2pop=on
    invariant: converge
    step: restart-ovs
    paths: {from: target, classes: [cross], kinds: [udp-broadcast]}
    cause: a port or a tunnel is missing from where the tenant's broadcasts are flooded
    intermittent: true
    reason: A network with three ports on the node is not sent its tunnels again, and learns back only its unicasts.

  - scenario: [disk/control-full, control/reboot, control/controller-restart]
    impl: neutron
    invariant: converge
    step: add-workload
    paths: {touching: new, classes: [local, cross]}
    matches: still down
    log: {service: neutron-openvswitch-agent, line: Timeout in RPC method update_device_list}
    intermittent: true
    reason: A call that is lost with RabbitMQ or the server holds up the agent's loop for rpc_response_timeout, 60s, and a back-off.

  - scenario: ovs/restart-with-flow-restore
    impl: neutron
    invariant: hitless
    step: restart-ovs
    paths: {touching: target, classes: [local, cross]}
    matches: during "restart OVS on \S+ restoring its flows"
    # The agent's next poll ends the gap, or else its next start.
    ceiling: 45s
    intermittent: true
    reason: Open vSwitch flushes the restored flows when it gives the bridges their controller back.

  - scenario: [ovs/ovsdb-restart, explore/*ovsdb*]
    impl: neutron
    invariant: converge
    step: [add-workload, remove-workload]
    paths: {touching: new, classes: [local, cross]}
    matches: still down
    log: {service: neutron-openvswitch-agent, line: Interface monitor is not active}
    ceiling: 40s
    # It comes if the workload is added in the first seconds of that time.
    intermittent: true
    reason: After ovsdb-server has restarted, the agent sees no new port for 30s (ovsdb_monitor_respawn_interval).

  - scenario: control/missed-update
    impl: neutron,l2pop=on
    invariant: converge
    step: heal
    paths: {between: [target, new], classes: [cross]}
    matches: still down
    cause: no tunnel or flow of \S+ leads to
    # An agent that had a call under way when it was cut off starts over once that has timed out.
    intermittent: true
    reason: l2population announces a port once, to queues that do not outlast RabbitMQ.

  - scenario: control/backup-restored
    impl: neutron,l2pop=on
    invariant: converge
    step: add-node
    paths: {touching: new, classes: [cross]}
    matches: still down
    cause: no tunnel or flow of \S+ leads to
    intermittent: true
    reason: An agent that has yet to reconnect to RabbitMQ misses l2population's one announcement of a new node.

  - scenario: [control/reboot, control/crash-again, control/long-outage]
    impl: neutron,l2pop=on
    invariant: match
    step: [remove-workload, kill]
    matches: ^w\d+ has gone, and \S+ still has the flow table=20,priority=2,dl_vlan=\d+,dl_dst=\S+ actions=pop_vlan,\S+,output:\d+ on br-tun
    intermittent: true
    reason: l2population withdraws a port once, to queues that do not outlast RabbitMQ.

  - scenario: control/node-joins-and-leaves
    impl: neutron,l2pop=on
    invariant: match
    step: remove-node
    matches: ^node-\d+ has gone, and \S+ still has the port vxlan-\S+ to \S+ on br-tun
    intermittent: true
    reason: An agent that has yet to reconnect to RabbitMQ misses l2population's one withdrawal of a node.

  - scenario: [control/silent-drop, explore/*drop-connections+add-node*]
    impl: neutron
    invariant: converge
    step: add-node
    paths: {between: [target, new], classes: [cross]}
    matches: still down
    log: {service: rabbitmq, line: missed heartbeats from client}
    ceiling: 4m
    reason: RabbitMQ hands the update to the dead connection, which it gives up later than the agent does.

  - scenario: node/removed-while-agent-down
    impl: neutron
    invariant: match
    step: start
    matches: ^node-\d+ has gone, and \S+ still has the port vxlan-\S+ to \S+ on br-tun
    reason: The agent deletes a tunnel port only on a message, and at its start it cleans up flows but no ports.

  - scenario: [node/new-host-ip, node/readdressed]
    impl: neutron,l2pop=on
    invariant: match
    step: [reboot, change-address]
    matches: ^the old address of \S+ has gone, and \S+ still has the port vxlan-\S+ to \S+ on br-tun
    reason: An agent keeps a tunnel that a network floods to, and l2population never withdraws a node's old address.

  - scenario: node/long-absence
    impl: neutron,l2pop=on
    invariant: converge
    step: reboot
    paths: {touching: target, classes: [cross]}
    matches: then broke again
    log: {service: neutron-openvswitch-agent, line: Agent has just been revived}
    intermittent: true
    reason: A revived agent reports its working ports as down during its full sync, and the others delete their tunnels to it.

  # Any scenario may remove a node.
  - &lastports
    scenario: "*"
    impl: neutron,l2pop=on
    invariant: match
    step: [remove-node, add-node, start, heal]
    matches: has gone, and \S+ still has the flow table=20,priority=2,dl_vlan=\d+,dl_dst=\S+ actions=pop_vlan,\S+,output:\d+ on br-tun
    intermittent: true
    reason: Of a node's last ports that are deleted at once, the first takes the tunnel, and the others' flows then stay.
  - {<<: *lastports, scenario: workload/last-one-leaves, step: remove-workload}
  - {<<: *lastports, scenario: node/readdressed, step: change-address}

  - scenario: "*"
    impl: neutron
    invariant: converge
    # A frozen agent meets the restart when it is resumed.
    step: [restart-ovs, heal]
    paths: {touching: faulted, classes: [local, cross]}
    matches: still down
    cause: "br-int table 0: the bridge has no flows at all"
    log: {service: neutron-openvswitch-agent, line: assert self\.xid is None}
    intermittent: true
    reason: An OpenFlow request to a switch that has just hung up is never answered, and the agent waits 300s (of_request_timeout).
    report: https://github.com/openstack/os-ken/commit/d5f351477b7586c698b39539d19bd9fd566882d2

  # It logs the same assertion, but at its resumption, which is two checks earlier.
  - scenario: agent/long-absence
    impl: neutron
    invariant: converge
    step: add-workload
    paths: {touching: new, classes: [local, cross]}
    matches: still down
    cause: 'has missed "add a workload on \S+ for each tenant": its flows did not change'
    intermittent: true
    reason: The switch hangs up on a frozen agent, whose next request is never answered, for 300s (of_request_timeout).
    report: https://github.com/openstack/os-ken/commit/d5f351477b7586c698b39539d19bd9fd566882d2

  - scenario: explore/*pause-agent*
    impl: neutron,l2pop=on,patch=none
    invariant: converge
    step: heal
    paths: {between: [faulted, new], classes: [cross]}
    matches: still down
    log: {service: neutron-openvswitch-agent, line: 'Exception during message handling: ovsdbapp\.exceptions\.TimeoutException: Commands \[AddPortCommand'}
    intermittent: true
    reason: An agent that was frozen drops l2population's one message with ovsdbapp's TimeoutException.
    report: https://bugs.launchpad.net/neutron/+bug/1988457

  # Every family has scenarios that may restart OVS, and the agent dies some steps later.
  - scenario: "*"
    impl: neutron,patch=none
    invariant: survive
    matches: ^neutron-openvswitch-agent on \S+ died of .*ovsdbapp\.exceptions\.TimeoutException
    log: {service: neutron-openvswitch-agent, line: ovsdbapp\.exceptions\.TimeoutException}
    intermittent: true
    reason: After an OVS restart that falls late in its poll, the agent dies of ovsdbapp's TimeoutException.
    report: https://bugs.launchpad.net/neutron/+bug/1988457

  - impl: neutron
    skip: true
    lacks: "*"
    except: [
      ovs, state, tenants, node-removal, chosen-ip, chosen-mac, lab-namespaces, mobile-ip, netem, group:control, role:agent, role:controller, role:store, role:bus,
      config:agent, path:local, path:cross, feature:broadcast, feature:l2population,
    ]
    reason: It is no part of this deployment of Neutron.
  - {impl: "neutron,l2pop=off", skip: true, lacks: "feature:l2population", reason: l2population is off.}
  - {scenario: crash/amid-saving, impl: neutron, skip: true, reason: Its programs on a node write no file for a workload.}
