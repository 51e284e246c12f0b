# For Debian 12's Neutron 21.0.0. docs/findings.md has the causes, and says which scenarios have been judged.
format: 1
issues:
  - scenario: [ovs/restart, nat/ovs-restart, ipv6/ovs-restart, policy/deny-survives-restart, policy/spoofing-stays-blocked, explore/*restart-ovs*]
    impl: neutron-l3
    invariant: isolate
    step: [restart-ovs, start]
    paths: {touching: faulted, classes: [policy, spoofing]}
    log: {service: neutron-openvswitch-agent, line: Preparing filters for devices}
    reason: On a switch without flows the agent first lets all packets through, and then sets up the security groups.

  - scenario: [ovs/ports-renumbered, explore/*renumber-ports*]
    impl: neutron-l3
    invariant: isolate
    step: renumber-ports
    paths: {touching: faulted, classes: [policy, spoofing]}
    intermittent: true
    reason: The firewall's flows name the old port numbers until the agent's next poll, and what they do not match is let through.

  - scenario: [ovs/ports-renumbered, explore/*renumber-ports*]
    impl: neutron-l3
    invariant: converge
    step: renumber-ports
    paths: {touching: faulted, classes: [cross, way-out, public]}
    matches: still down
    cause: the flow for patch-int still uses the old port number
    reason: The agent reads the numbers of its patch ports only when it makes them.

  - scenario: [node/*, explore/*]
    impl: neutron-l3
    invariant: isolate
    step: reboot
    paths: {touching: faulted, classes: [policy, spoofing]}
    log: {service: neutron-openvswitch-agent, line: Preparing filters for devices}
    intermittent: true
    reason: A port gets its VLAN before its security groups, and after a reboot its workload does not wait for those.

  - scenario: workload/migrate
    impl: neutron-l3
    invariant: isolate
    step: migrate
    paths: {from: peer, classes: [spoofing]}
    log: {service: neutron-openvswitch-agent, line: Preparing filters for devices}
    intermittent: true
    reason: A port gets its VLAN before its security groups, and a workload that has moved is running already.

  - scenario: identity/rename-node
    impl: neutron-l3
    invariant: isolate
    step: rename
    paths: {between: [faulted, faulted], classes: [local]}
    cause: the port \S+ of br-int has the tag 4095
    intermittent: true
    reason: After a rename the ports of all tenants share the dead VLAN, until the former agent's flows are deleted.

  - scenario: policy/changed-while-cut-off
    impl: neutron-l3
    invariant: isolate
    step: heal
    paths: {to: target, classes: [policy]}
    matches: which must not get it, still \S+ after "heal"
    log: {service: neutron-openvswitch-agent, line: Reconnected to AMQP server}
    reason: A changed rule is pushed once, to queues that do not outlast RabbitMQ, and the agent's cache never asks again.

  - scenario: [gateway/uplink-lost, explore/*cut-gateway-external*]
    impl: neutron-l3
    invariant: converge
    step: blackhole
    paths: {classes: [way-out, public]}
    cause: sends nothing to the outside since .* has not taken over
    reason: VRRP runs only on the tunnels, so a gateway that has lost the outside keeps its routers (ha_vrrp_health_check_interval is 0).

  - scenario: [gateway/tunnels-lost, explore/*cut-gateway-underlay*]
    impl: neutron-l3
    invariant: converge
    step: blackhole
    paths: {classes: [way-out, public]}
    cause: still sends the workloads' packets to the external network
    reason: VRRP runs on the tunnels, so a gateway that has lost them is primary too, and both answer the outside.

  - scenario: nat/holder-recreated
    impl: neutron-l3
    invariant: converge
    step: recreate-workload
    paths: {touching: new, classes: [public]}
    cause: 'new connections cross \S+, and flows that were under way do not: their tracked connections were not flushed'
    reason: The L3 agent keeps a floating IP's tracked connections when it stays in the router, so those under way go to the holder that has gone.

  - scenario: node/removed-while-agent-down
    impl: neutron-l3
    invariant: match
    step: start
    matches: ^node-\d+ has gone, and \S+ still has the port vxlan-\S+ to \S+ on br-tun
    reason: The agent deletes a tunnel port only on a message, and at its start it cleans up flows but no ports.

  - scenario: gateway/*
    impl: neutron-l3
    invariant: hitless
    paths: {classes: [way-out, public]}
    log: {service: neutron-openvswitch-agent, line: has lost its vlan tag .* is '4095'}
    ceiling: 15s
    intermittent: true
    reason: After a failover the server binds the router's ports anew, and an agent that sees one unbound moves it to the dead VLAN.

  - scenario: control/missed-update
    impl: neutron-l3,l2pop=on
    invariant: converge
    step: heal
    paths: {from: target, to: new, classes: [cross]}
    matches: still down
    cause: no tunnel or flow of \S+ leads to
    intermittent: true
    reason: l2population announces a port once, to queues that do not outlast RabbitMQ.

  - scenario: control/missed-update
    impl: neutron-l3,l2pop=on
    invariant: match
    step: heal
    matches: ^w\d+ has gone, and \S+ still has the flow table=20,priority=2,dl_vlan=\d+,dl_dst=\S+ actions=pop_vlan,\S+,output:\d+ on br-tun
    intermittent: true
    reason: l2population withdraws a port once, to queues that do not outlast RabbitMQ, and an agent's full sync only adds.

  - scenario: nat/floating-ip-moved
    impl: neutron-l3
    invariant: converge
    step: move-address
    paths: {classes: [public]}
    cause: still sends .* only for flows that were under way
    reason: The L3 agent deletes a floating IP's tracked connections when it leaves the router, and not when it moves within it.

  - scenario: "*"
    impl: neutron-l3,patch=none
    invariant: survive
    matches: ^neutron-openvswitch-agent on \S+ died of .*ovsdbapp\.exceptions\.TimeoutException
    log: {service: neutron-openvswitch-agent, line: ovsdbapp\.exceptions\.TimeoutException}
    intermittent: true
    reason: After an OVS restart that falls late in its poll, the agent dies of ovsdbapp's TimeoutException.
    report: https://bugs.launchpad.net/neutron/+bug/1988457

  - impl: neutron-l3
    skip: true
    lacks: "*"
    except: [
      ovs, state, tenants, node-removal, chosen-ip, chosen-mac, lab-namespaces, mobile-ip, netem, standby, group:control, role:agent, role:controller, role:store, role:bus,
      config:agent, path:local, path:cross, feature:broadcast, feature:l2population,
      offer:way-out, offer:public-addresses, offer:policy, offer:anti-spoofing, offer:ipv6, offer:dhcp, offer:dns, offer:migration,
    ]
    reason: It is no part of this deployment of Neutron.
  - {scenario: crash/amid-saving, impl: neutron-l3, skip: true, reason: Its programs on a node write no file for a workload.}
