# For Debian 12's OVN 23.03.1 and Open vSwitch 3.1.0. docs/findings.md has the causes.
format: 1
issues:
  - scenario: gateway/uplink-lost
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
  - {impl: ovn-ha, skip: true, lacks: [pool, "operation:*-lease", "feature:l2population", "feature:firewall", "config:*", "link:*", "path:host", "option:*"], reason: It is no part of OVN.}
