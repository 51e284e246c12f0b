# vtep0 of node-2 has a new MAC, while the other nodes send to the old one.
lab: {nodes: 3, workloads: 1, target: node-2}
steps:
  - pause
  - change-mac: {link: "{tunnel}"}
  - converge: {within: 2s}
