# For Debian 12's OVN 23.03.1 and Open vSwitch 3.1.0. docs/findings.md has the causes.
format: 1
issues:
  - scenario: [control/node-replaced, explore/*+replace-node*]
    impl: ovn
    invariant: converge
    step: [heal, add-node]
    paths: {between: [faulted, new], classes: [cross]}
    matches: still down
    log: {service: ovs-vswitchd, line: attempting to add tunnel port with same config as port}
    versions: {ovs-vswitchd: 3.1.0}
    intermittent: true
    reason: Open vSwitch 3.1.0 cannot replace a tunnel port by one of another name to the same peer in one transaction.
    report: https://github.com/openvswitch/ovs/commit/9d0a40120f9f71ed9ddf32d37d1b03b0fd7f4703

  - scenario: [agent/restart-hitless, agent/restart-without-control, explore/*restart-agent*, explore/*stop-agent*]
    impl: ovn,stop=unit
    invariant: hitless
    step: [stop, restart]
    paths: {touching: faulted, classes: [cross, service, policy]}
    matches: during "(stop|restart) agent on
    # The gap lasts until the new ovn-controller has reached the database, which it tries every 8s at the least.
    ceiling: 15s
    reason: Debian's unit stops ovn-controller without --restart, so it removes its chassis and its tunnels.

  - scenario: [agent/*, explore/*-agent*]
    impl: ovn,wait-before-clear=0
    invariant: hitless
    step: [start, restart, resume, kill, out-of-memory]
    paths: {touching: faulted}
    ceiling: 1s
    intermittent: true
    reason: A new ovn-controller replaces its node's flows before it has computed them all, which takes about as long as the budget.
    report: https://github.com/ovn-org/ovn/issues/247

  - scenario: [ovs/flows-deleted, explore/*delete-flows*]
    impl: ovn
    invariant: converge
    step: delete-flows
    paths: {touching: faulted}
    matches: still down
    cause: "br-int table 0: the bridge has no flows at all"
    reason: ovn-controller trusts its own record of the flows for as long as its OpenFlow connection lasts.

  - scenario: [ovs/database-lost, explore/*lose-database*]
    impl: ovn
    invariant: converge
    step: lose-database
    paths: {touching: faulted}
    matches: still down
    log: {service: ovn-controller, line: Need to specify an encap type and ip}
    reason: The OVS database holds ovn-controller's settings and the workloads' ports, and no part of OVN writes them.

  - scenario: service/*
    impl: ovn
    invariant: converge
    paths: {classes: [service], kinds: [udp]}
    cause: only for flows that were under way
    intermittent: true
    reason: A datagram that meets the datapath's cached flow just after the flush binds its flow to the removed backend again.

  - impl: ovn
    skip: true
    lacks: "*"
    except: [
      ovs, state, tenants, node-removal, chosen-ip, chosen-mac, lab-namespaces, mobile-ip, netem, group:control, role:agent, role:controller, role:store,
      path:local, path:cross, feature:broadcast, operation:register-node, operation:compact-store, offer:services, offer:policy, offer:anti-spoofing,
      offer:migration,
    ]
    reason: It is no part of this deployment of OVN.
  - {impl: "ovn,topology=routed", skip: true, lacks: [mobile-ip, "offer:migration"], reason: An address belongs to its node's subnet.}
  - {scenario: crash/amid-saving, impl: ovn, skip: true, reason: Its programs on a node write no file for a workload.}
