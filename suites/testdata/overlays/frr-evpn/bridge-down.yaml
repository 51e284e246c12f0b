# br1 of node-3 is down. The routes that BGP withdraws follow from that.
lab: {nodes: 3, workloads: 1, target: node-2}
steps:
  - command: {on: node-3, run: ip link set br1 down}
  - converge: {within: 2s}
