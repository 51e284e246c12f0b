# node-3 has a route that prohibits node-1's underlay address.
lab: {nodes: 3, workloads: 1, target: node-2}
steps:
  - command: {on: node-3, run: ip route add prohibit 198.18.0.1/32}
  - converge: {within: 2s}
