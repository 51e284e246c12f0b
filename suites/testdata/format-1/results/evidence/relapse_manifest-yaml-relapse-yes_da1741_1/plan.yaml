format: 1
id: relapse
lab: {nodes: 2, workloads: 1, target: node-1}
options: {relapse: yes}
steps:
  - restart
  - converge
  - wait: 3s
  - add-workload
  - converge
