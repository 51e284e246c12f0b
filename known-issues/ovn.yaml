# For Debian 12's OVN 23.03.1 and Open vSwitch 3.1.0. docs/findings.md has the causes.
format: 1
issues:
  - &tunnel-replaced
    scenario: control/node-replaced
    impl: ovn
    invariant: converge
    matches: still down
    reason: Open vSwitch 3.1.0 cannot replace a tunnel port by one of another name to the same peer in one transaction.
    report: https://github.com/openvswitch/ovs/commit/9d0a40120f9f71ed9ddf32d37d1b03b0fd7f4703
  - &deregisters
    scenario: agent/restart-hitless
    impl: ovn,stop=unit
    invariant: hitless
    reason: Debian's unit stops ovn-controller without --restart, so it removes its chassis and its tunnels.
  - &flows-deleted
    scenario: ovs/flows-deleted
    impl: ovn
    invariant: converge
    matches: still down
    reason: ovn-controller trusts its own record of the flows for as long as its OpenFlow connection lasts.
  - &database-lost
    scenario: ovs/database-lost
    impl: ovn
    invariant: converge
    matches: still down
    reason: The OVS database holds ovn-controller's settings and the workloads' ports, and no part of OVN writes them.

  - {<<: *tunnel-replaced, scenario: explore/*pause-agent+replace-node*, matches: still down .* "heal"}
  - {<<: *deregisters, scenario: explore/*restart-agent*, matches: during "restart agent}
  - {<<: *flows-deleted, scenario: explore/*delete-flows*, matches: still down .* "delete the flows}
  - {<<: *database-lost, scenario: explore/*lose-database*, matches: still down .* "lose the OVS database}

  - {scenario: ovs/restart-l2pop, impl: ovn, skip: true, reason: OVN has no l2population.}
  - {scenario: agent/restart-with-bad-config, impl: ovn, skip: true, reason: ovn-controller has no configuration file.}
  - {scenario: lease/*, impl: ovn, skip: true, reason: OVN leases no subnets.}
  - {scenario: crash/between-lbr0-and-tun0, impl: ovn, skip: true, reason: OVN leases no subnets.}
  - {scenario: host/gateway-address-changed, impl: ovn, skip: true, reason: No link of a host is a gateway.}
  - {scenario: host/mac-changed, impl: ovn, skip: true, reason: No link of a host is a gateway.}
  - {scenario: host/tunnel-mac-changed, impl: ovn, skip: true, reason: Its tunnels are ports of OVS.}
  - {scenario: host/routes-flushed, impl: ovn, skip: true, reason: OVN uses no routes of the host.}
  - {scenario: host/firewall-flushed, impl: ovn, skip: true, reason: OVN uses no firewall rules of the host.}
  - {scenario: host/mtu-reconfigured, impl: ovn, skip: true, reason: OVN sets no MTU.}
  - {scenario: control/address-moved, impl: "ovn,topology=routed", skip: true, reason: An address belongs to its node's subnet.}
  - {impl: ovn, skip: true, lacks: ["offer:gateways", "offer:public-addresses", "offer:way-out*", standby, "owns:*"], reason: Only ovn-ha has gateways.}
