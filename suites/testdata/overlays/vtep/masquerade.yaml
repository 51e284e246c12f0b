# A new NAT rule of node-3 masquerades what its workloads send to other nodes.
lab: {nodes: 3, workloads: 1, target: node-2}
steps:
  - command: {on: node-3, run: iptables -t nat -A POSTROUTING -s 10.244.3.0/24 -j MASQUERADE}
  - converge: {within: 2s}
