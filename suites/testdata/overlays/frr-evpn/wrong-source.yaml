# vni1 of node-2 has a local address that node-2 does not have, and BGP advertises that.
lab: {nodes: 3, workloads: 1, target: node-2}
steps:
  - command: ip link set vni1 type vxlan local 198.18.250.250
  - converge: {within: 2s}
