# The agent is started afresh for each crash, which OVN mostly cannot be judged by on Debian 12's userspace datapath.
format: 1
id: crash/amid-watched-operations
steps:
  - crash-at: {during: add-workload, point: "after: *"}
  - crash-at: {during: remove-workload, point: "after: *"}
  - converge
  - match: {if-listed: true}
  - unique
