format: 1
id: findings/neutron-frozen-agent
guarantee: An agent that was frozen for so long that its switch hung up wires the next port.
lab: {nodes: 2, workloads: 1}
steps:
  - pause
  - wait: 25s
  - resume
  - add-workload
  - converge
