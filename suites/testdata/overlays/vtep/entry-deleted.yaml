# node-2 has no forwarding entry for node-1's VTEP.
lab: {nodes: 3, workloads: 1, target: node-2}
steps:
  - pause
  - command: bridge fdb delete 02:00:0a:f4:01:00 dev vtep0
  - converge: {within: 2s}
