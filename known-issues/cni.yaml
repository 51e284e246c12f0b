# For the plugins bridge and host-local 1.1.1. docs/findings.md has the cause.
format: 1
issues:
  - scenario: node/reboot-leaks-nothing
    impl: cni,ipam=host-local
    invariant: match
    matches: is still recorded
    reason: host-local keeps its reservations on disk, and releases one only on a CNI DEL.
    report: https://github.com/containernetworking/plugins/issues/252

  - &no-daemon {scenario: agent/*, impl: cni, skip: true, reason: There is no agent and no control plane.}
  - {<<: *no-daemon, scenario: control/*}
  - {<<: *no-daemon, scenario: crash/*}
  - {<<: *no-daemon, scenario: docker/full-cure}
  - {<<: *no-daemon, scenario: identity/*}
  - {<<: *no-daemon, scenario: lease/*}
  - {<<: *no-daemon, scenario: node/reboot-without-control}
  - {<<: *no-daemon, scenario: node/new-host-ip}
  - {<<: *no-daemon, scenario: node/removed-while-agent-down}
  - {<<: *no-daemon, scenario: workload/churn-during-restart}
  - {<<: *no-daemon, scenario: host/gateway-address-changed}
  - {<<: *no-daemon, scenario: host/mac-changed}
  - {<<: *no-daemon, scenario: host/tunnel-mac-changed}
  - {<<: *no-daemon, scenario: host/routes-flushed}
  - {<<: *no-daemon, scenario: host/uplink-recreated}
  - {<<: *no-daemon, scenario: host/mtu-reconfigured}
  - {impl: cni, skip: true, lacks: ["offer:*", standby, "owns:*", ovs@gateways], reason: "It has no gateways, services or policy."}
  - &no-switch {scenario: ovs/*, impl: "cni,ovs=off", skip: true, reason: The nodes run no Open vSwitch.}
  - {<<: *no-switch, scenario: disk/full}
