# For Debian 12's Docker 20.10.24. docs/findings.md has the causes.
format: 1
issues:
  - scenario: [control/controller-restart, control/missed-update, workload/churn-during-restart]
    impl: swarm
    invariant: converge
    paths: {touching: new, classes: [cross]}
    matches: still down|past the bound
    log: {service: dockerd, line: 'Initializing Libnetwork Agent .* Remote-addr-list=\[\]'}
    # The others look for the manager every 60s, and then exchange their tables every 30s.
    ceiling: 100s
    intermittent: true
    reason: The only manager gossips with nobody after its restart, so a node that joins through it meanwhile hears of no other.
    report: https://github.com/moby/moby/issues/33346

  - scenario: control/node-replaced
    impl: swarm
    invariant: converge
    step: heal
    paths: {touching: faulted, classes: [cross]}
    matches: still down|past the bound
    log: {service: dockerd, line: change state NodeActive --> NodeFailed}
    # One exchange of members, and then one of tables, each every 30s.
    ceiling: 65s
    intermittent: true
    reason: A node that counted as failed is back in the gossip before it is in its networks, and its entries are ignored until then.
    report: https://github.com/moby/moby/pull/53142

  - scenario: [node/new-host-ip, node/readdressed]
    impl: swarm
    invariant: converge
    step: [reboot, change-address]
    paths: {to: faulted, classes: [cross]}
    matches: still down
    cause: leads to \S+ \(which no host has\), and not to \S+ VTEP
    reason: Docker turns the link given as --data-path-addr into an address when the node joins, and advertises that for good.

  - scenario: node/replaced-under-its-name
    impl: swarm
    invariant: converge
    step: add-node
    matches: attach on \S+ exited with status 125
    cause: "attaching to network failed, .*: context deadline exceeded"
    log: {service: dockerd, line: bulk sync to node \S+ failed}
    intermittent: true
    reason: Of two networks that exchange tables with one peer at once, one misses the answer and waits 30s. An attachment may take 20s.
    report: https://github.com/moby/moby/pull/52862

  - scenario: control/late-withdrawal
    impl: swarm
    invariant: converge
    step: recreate-workload
    matches: attach on \S+ exited with status 125
    log: {service: dockerd, line: task allocation failure.*already in use}
    reason: By design, the manager gives an address out again only once the node that had it has reported its release.

  - impl: swarm
    skip: true
    lacks: "*"
    except: [tenants, node-removal, chosen-ip, mobile-ip, netem, group:control, role:agent, role:controller, path:local, path:cross]
    reason: It is no part of Docker's overlay network, or of this deployment of it.
