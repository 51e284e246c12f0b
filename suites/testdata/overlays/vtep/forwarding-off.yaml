# node-3 no longer forwards: net.ipv4.ip_forward is 0.
lab: {nodes: 3, workloads: 1, target: node-2}
steps:
  - command: {on: node-3, run: echo 0 >/proc/sys/net/ipv4/ip_forward}
  - converge: {within: 2s}
