format: 1
lab: {nodes: 2, workloads: 1, target: node-1}
steps:
  - delete-link: {link: vx0}
  - converge
