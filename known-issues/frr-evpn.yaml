# For FRR 8.4.4. docs/findings.md has the causes.
format: 1
issues:
  - scenario: [agent/restart-hitless, agent/crash-hitless]
    impl: frr-evpn,graceful-restart=off
    invariant: hitless
    step: [stop, restart, kill, out-of-memory]
    paths: &leaving {touching: target, classes: [cross]}
    ceiling: 4s
    reason: Without graceful restart, a node's routes are withdrawn when its bgpd ends, and zebra deletes those that it had learned.

  - scenario: agent/long-absence
    impl: frr-evpn
    invariant: hitless
    step: pause
    paths: *leaving
    ceiling: 75s
    reason: A frozen bgpd sends no keepalives, so the reflector withdraws its node's routes after the hold time of 3s.

  - scenario: explore/*agent*
    impl: frr-evpn
    invariant: hitless
    step: [pause, heal, stop, restart, kill, out-of-memory]
    paths: {touching: faulted, classes: [cross]}
    ceiling: 75s
    reason: A node's routes go with its session, which ends with its bgpd or, if that is frozen, after the hold time of 3s.

  - scenario: [routing/speaker-restart-graceful, routing/rib-restart-graceful]
    impl: frr-evpn,graceful-restart=on
    invariant: hitless
    step: [kill, restart]
    paths: *leaving
    versions: {bgpd: [8.4]}
    ceiling: 5s
    reason: FRR 8.4 has no graceful restart for EVPN, whatever it is told.
    report: https://github.com/FRRouting/frr/issues/9749

  - scenario: node/reboot-without-control
    impl: frr-evpn
    invariant: converge
    step: heal
    paths: *leaving
    cause: has no forwarding entry that .* to \S+ VTEP
    log: {service: reflector, line: Down Neighbor deleted}
    intermittent: true
    reason: A reflector that accepts a dynamic neighbour's new connection before it sees the old one end never sends it a route.
    report: https://github.com/FRRouting/frr/issues/9929

  - impl: frr-evpn
    skip: true
    lacks: "*"
    except: [role:agent, role:rib, role:controller, tenants, node-removal, chosen-ip, mobile-ip, chosen-mac, lab-namespaces, feature:broadcast, netem, path:local, path:cross]
    reason: It has no Open vSwitch, no store or leases, one reflector, and no offers.
  - {scenario: [crash/amid-saving, crash/store-amid-saving], impl: frr-evpn, skip: true, reason: Its programs write no file for a workload.}
