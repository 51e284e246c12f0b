guarantee: An agent that was frozen while a node joined reaches that node.
lab: {layout: [1, 1], target: node-1}
steps:
  - pause: {on: target}
  - wait: 8s
  - add-node: {workloads: 1}
  - wait: 8s
  - heal
  - converge
