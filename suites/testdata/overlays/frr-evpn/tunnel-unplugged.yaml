# vni1 of node-2 is on no bridge. The routes that BGP withdraws follow from that.
lab: {nodes: 3, workloads: 1, target: node-2}
steps:
  - command: ip link set vni1 nomaster
  - converge: {within: 2s}
