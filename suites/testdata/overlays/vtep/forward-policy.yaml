# The policy of node-2's chain FORWARD is to drop, as after a start of Docker.
lab: {nodes: 3, workloads: 1, target: node-2}
steps:
  - command: iptables --policy FORWARD DROP
  - converge: {within: 2s}
