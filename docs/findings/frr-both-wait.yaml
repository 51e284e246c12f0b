format: 1
id: findings/frr-both-wait
guarantee: A session that a cut has ended comes back after it, so that a new node is heard of.
lab: {nodes: 2, workloads: 1}
steps:
  - refuse: {network: management, for: 8s}
  - add-node
  - converge
