format: 1
id: gap
lab: {nodes: 2, workloads: 1, target: node-1}
steps:
  - command: {run: ip link set vx0 down, undo: ip link set vx0 up, for: 500ms}
  - hitless
