format: 1
id: idle
lab: {nodes: 2, workloads: 1, target: node-1}
steps:
  - heal
  - converge
