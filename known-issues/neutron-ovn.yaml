# For Debian 12's Neutron 21.0.0 and OVN 23.03.1. docs/findings.md has the causes, and says which scenarios have been judged.
format: 1
issues:
  - scenario: [gateway/uplink-lost, explore/*cut-gateway-external*]
    impl: neutron-ovn
    invariant: converge
    step: blackhole
    paths: {classes: [way-out, public]}
    cause: still sends the workloads' packets to the external network
    reason: OVN's BFD runs only on the tunnels, so a gateway that has lost the outside keeps its routers.

  - scenario: nat/floating-ip-moved
    impl: neutron-ovn
    invariant: converge
    step: move-address
    paths: {classes: [public]}
    cause: still sends .* only for flows that were under way
    reason: OVN replaces a floating IP's flows and keeps its tracked connections, so those under way stay with the old holder.

  - scenario: nat/floating-ip-released
    impl: neutron-ovn
    invariant: converge
    step: take-address
    paths: {from: target, classes: [way-out]}
    cause: still gives the packets of \S+ the source .* only for flows that were under way
    reason: OVN deletes a floating IP's flows and keeps its tracked connections, so those under way keep it as their source.

  - scenario: nat/holder-recreated
    impl: neutron-ovn
    invariant: converge
    step: recreate-workload
    paths: {touching: new, classes: [public]}
    cause: 'new connections cross \S+, and flows that were under way do not: their tracked connections were not flushed'
    reason: OVN keeps a floating IP's tracked connections, so those under way stay with the holder that has gone.

  - scenario: [identity/rename-node, explore/*rename*]
    impl: neutron-ovn
    invariant: converge
    step: rename
    paths: {touching: faulted}
    matches: still down
    log: {service: ovn-controller, line: Not claiming lport .* requested-chassis}
    reason: A renamed node's ports still ask for its old hostname as their chassis, so ovn-controller lets them go.

  - impl: neutron-ovn
    skip: true
    lacks: "*"
    except: [
      ovs, state, tenants, node-removal, chosen-ip, chosen-mac, lab-namespaces, mobile-ip, netem, standby, group:control, role:agent, role:controller, role:store,
      path:local, path:cross, feature:broadcast, operation:register-node, operation:compact-store,
      offer:way-out, offer:public-addresses, offer:policy, offer:anti-spoofing, offer:ipv6, offer:dhcp, offer:dns, offer:migration,
    ]
    reason: It is no part of this deployment of Neutron.
  - {scenario: crash/amid-saving, impl: neutron-ovn, skip: true, reason: Its programs on a node write no file for a workload.}
