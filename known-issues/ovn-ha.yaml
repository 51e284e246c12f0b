# For Debian 12's OVN 23.03.1 and Open vSwitch 3.1.0. docs/findings.md has the causes.
format: 1
issues:
  - scenario: [gateway/uplink-lost, explore/*cut-gateway-external*]
    impl: ovn-ha,uplink=unwatched
    invariant: converge
    step: blackhole
    paths: {classes: [way-out, public]}
    cause: still sends the workloads' packets to the external network
    reason: OVN's BFD runs only on the tunnels, so a gateway that has lost the outside keeps its routers.
  - &flush-overtaken
    scenario: service/*
    impl: ovn-ha,defect=none
    invariant: converge
    paths: {classes: [service], kinds: [udp]}
    cause: only for flows that were under way
    intermittent: true
    reason: A datagram that meets the datapath's cached flow just after the flush binds its flow to the removed backend again.
  - {<<: *flush-overtaken, scenario: service/removed, invariant: isolate, paths: {classes: [service], kinds: [udp-denied]}}
  # Any scenario may remove a workload that is a backend.
  - {<<: *flush-overtaken, scenario: "*", cause: look for a backend that is gone}
  - scenario: control/node-replaced
    impl: ovn-ha
    invariant: converge
    step: heal
    paths: {between: [faulted, new], classes: [cross]}
    matches: still down
    log: {service: ovs-vswitchd, line: attempting to add tunnel port with same config as port}
    versions: {ovs-vswitchd: 3.1.0}
    intermittent: true
    reason: Open vSwitch 3.1.0 cannot replace a tunnel port by one of another name to the same peer in one transaction.
    report: https://github.com/openvswitch/ovs/commit/9d0a40120f9f71ed9ddf32d37d1b03b0fd7f4703
  - scenario: [ovs/flows-deleted, explore/*delete-flows*]
    impl: ovn-ha
    invariant: converge
    step: delete-flows
    paths: {touching: faulted}
    matches: still down
    cause: "br-int table 0: the bridge has no flows at all"
    reason: ovn-controller trusts its own record of the flows for as long as its OpenFlow connection lasts.
  - scenario: [ovs/database-lost, explore/*lose-database*]
    impl: ovn-ha
    invariant: converge
    step: lose-database
    paths: {touching: faulted}
    matches: still down
    log: {service: ovn-controller, line: Need to specify an encap type and ip}
    reason: The OVS database holds ovn-controller's settings and the workloads' ports, and no part of OVN writes them.
  - scenario: upgrade/rollback
    impl: ovn-ha
    invariant: isolate
    step: upgrade
    paths: {classes: [policy]}
    matches: which must not get it, after "roll control-\d back"
    intermittent: true
    reason: ovn-northd 23.03 has its ACLs two tables before 25.03's. A packet that returns from conntrack as the flows change resumes behind them.
  - {impl: "ovn-ha,tls=off", skip: true, lacks: certificates, reason: The agents are not on TLS.}
  - {impl: ovn-ha, skip: true, lacks: [pool, "operation:*-lease", "feature:l2population", "feature:firewall", "feature:graceful-restart", "role:rib", "config:*", "link:*", "path:host", "option:*"], reason: It is no part of OVN.}
  - {scenario: crash/amid-saving, impl: ovn-ha, skip: true, reason: Its programs on a node write no file for a workload.}
