format: 1
id: findings/docker-own-predecessor
guarantee: An engine that is back at once from a crash is reached on the address that it was given for tunnels.
lab: {nodes: 2, workloads: 1}
steps:
  - add-node: {empty: true}
  - kill: {on: newest}
  - add-workload: {on: newest}
  - converge
