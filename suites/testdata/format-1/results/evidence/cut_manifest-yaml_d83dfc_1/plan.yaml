format: 1
id: cut
lab: {nodes: 2, workloads: 1, target: node-1}
steps:
  - blackhole
  - converge
  - wait: 500ms
  - heal
  - converge
  - match: {if-listed: true}
