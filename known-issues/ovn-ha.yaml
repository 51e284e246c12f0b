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
