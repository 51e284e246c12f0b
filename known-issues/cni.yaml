# For the plugins bridge and host-local 1.1.1. docs/findings.md has the causes.
format: 1
issues:
  - scenario: node/reboot-leaks-nothing
    impl: cni,ipam=host-local
    invariant: match
    step: reboot
    matches: ^the address \S+ is still recorded for \S+, which does not have it, .* its runtime forgetting its sandboxes
    reason: host-local keeps its reservations on disk, and releases one only on a CNI DEL.
    report: https://github.com/containernetworking/plugins/issues/252

  - scenario: [workload/late-removal, workload/overtaken]
    impl: cni,config=
    invariant: converge
    step: [add-workload, recreate-workload]
    paths: {touching: new}
    matches: still down .* with (a used|its) address
    cause: it is addressed to the MAC \S+, but eth0 of \S+ has
    intermittent: true
    reason: The bridge plugin has a new workload announce its address before the bridge's port forwards, so the old MAC stays cached.
    report: https://github.com/containernetworking/plugins/issues/756

  - scenario: workload/ends-before-removal
    impl: cni,config=
    invariant: match
    step: remove-workload
    matches: ^\S+ has gone, and \S+ still has the firewall rule in nat POSTROUTING \S+, .* after its end
    reason: The bridge plugin learns from the workload's link which address to stop masquerading, and so keeps the rules if that has gone.
    report: https://github.com/containernetworking/plugins/issues/810

  - scenario: crash/amid-saving
    impl: cni,ipam=host-local
    invariant: match
    step: crash-at
    matches: ^the address \S+ is still recorded for nobody, which does not have it
    reason: host-local creates a reservation before it writes its owner, and no DEL frees one that is empty.
    report: https://github.com/containernetworking/plugins/issues/498

  - impl: cni
    skip: true
    lacks: "*"
    except: [state, node-removal, chosen-ip, lab-namespaces, netem, path:local, path:cross]
    reason: There are only the plugins, with no agent and no control plane.
  - {impl: "cni,ipam=other", skip: true, lacks: state, reason: Only host-local's reservations are read.}
