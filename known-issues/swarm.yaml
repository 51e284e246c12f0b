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

  - scenario: [control/node-replaced, control/missed-removal, control/late-withdrawal]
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

  - scenario: [control/late-withdrawal, control/missed-removal, control/missed-update, control/long-partition, control/node-joins-and-leaves, agent/long-absence, explore/*]
    impl: swarm
    invariant: hitless
    paths: {touching: faulted, classes: [cross]}
    matches: a gap of
    log: {service: dockerd, line: change state NodeActive --> NodeFailed}
    ceiling: 65s
    intermittent: true
    reason: A node whose gossip is unheard for some seconds counts as failed, and the entries for its running containers are deleted.
    report: https://github.com/moby/moby/pull/53142

  - scenario: control/late-withdrawal
    impl: swarm
    invariant: converge
    step: heal
    paths: {to: peer, classes: [cross]}
    matches: still down
    cause: has no neighbour entry for
    log: {service: dockerd, line: change state NodeFailed --> NodeActive}
    intermittent: true
    reason: A node that is back spreads that the others have failed, and their entries are deleted until the next exchanges.
    report: https://github.com/moby/moby/pull/53142

  - scenario: control/node-joins-and-leaves
    impl: swarm
    invariant: converge
    step: heal
    paths: {between: [target, new], classes: [cross]}
    matches: still down
    cause: has no neighbour entry for
    intermittent: true
    reason: A node that missed the gossip of a join waits for an exchange of members and then one of tables, each every 30s.

  - scenario: node/reboot-all
    impl: swarm
    invariant: converge
    step: reboot
    matches: has given \S+ up
    cause: network \S+ not found
    intermittent: true
    reason: Removing an attachment from before the reboot deletes the network while its containers start, and they are not tried again.
    report: https://github.com/docker/for-linux/issues/888

  - scenario: [node/new-host-ip, node/readdressed]
    impl: swarm
    invariant: converge
    step: [reboot, change-address]
    paths: {to: faulted, classes: [cross]}
    matches: still down
    cause: leads to \S+ \(which no host has\), and not to \S+ VTEP
    reason: Docker turns the link given as --data-path-addr into an address when the node joins, and advertises that for good.

  - scenario: [node/replaced-under-its-name, explore/*]
    impl: swarm
    invariant: converge
    step: add-node
    matches: attach on \S+ exited with status 125
    cause: "attaching to network failed, .*: context deadline exceeded"
    log: {service: dockerd, line: bulk sync to node \S+ failed}
    intermittent: true
    reason: Of two networks that exchange tables with one peer at once, one misses the answer and waits 30s. An attachment may take 20s.
    report: https://github.com/moby/moby/pull/52862

  - scenario: control/address-moved
    impl: swarm
    invariant: converge
    step: recreate-workload
    matches: attach on \S+ exited with status 125
    cause: "attaching to network failed, .*: context deadline exceeded"
    log: {service: dockerd, line: change state NodeActive --> NodeFailed}
    reason: A node that joins a network waits 30s for the tables of a frozen peer. An attachment may take 20s.

  # Every family has scenarios that end a node's engine abruptly.
  - scenario: "*"
    impl: swarm
    invariant: converge
    step: [rename, reboot, kill, start, crash-at]
    matches: has given \S+ up
    cause: "attaching to network failed, .*: context deadline exceeded"
    log: {service: dockerd, line: Bulk sync to node \S+ timed out}
    intermittent: true
    reason: After a crash or a quick reboot the engine waits 30s for the tables of its own predecessor, and gives its containers up.

  - impl: swarm
    skip: true
    lacks: "*"
    except: [tenants, node-removal, chosen-ip, mobile-ip, netem, group:control, role:agent, role:controller, path:local, path:cross]
    reason: It is no part of Docker's overlay network, or of this deployment of it.
