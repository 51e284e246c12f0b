# vtep0 of node-3 has an MTU below its workloads'.
lab: {nodes: 3, workloads: 1, target: node-2}
steps:
  - change-mtu: {on: node-3, link: "{tunnel}", to: 1200}
  - converge: {within: 2s}
