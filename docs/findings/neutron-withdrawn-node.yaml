guarantee: A node whose only workload is replaced while the control plane is away stays in reach.
lab: {layout: [1, 1, 1], target: node-1}
steps:
  - stop: {service: "bus|store|controller"}
  - together: [add-workload, remove-workload]
  - heal
  - converge
  - wait: 5s
  - converge: {within: 5s}
