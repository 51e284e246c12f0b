guarantee: A workload that takes over an address is reached before it has sent anything.
steps:
  - recreate-workload: {keep-ip: true}
  - converge
