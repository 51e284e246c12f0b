id: kernel/cache-orphaned
guarantee: With no agent, nothing brings the bridges back, so this fails although the kernel has cached every flow.
steps:
  - stop: {service: agent}
  - lose-database
  - converge: {within: 1s}
