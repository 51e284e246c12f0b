guarantee: A steady UDP client leaves a removed backend, though the switch is slow to revise its cached flows.
lab: {nodes: 2}
steps:
  - command: {on: node, run: ovs-appctl revalidator/pause, undo: ovs-appctl revalidator/resume}
  - set-backends: {backends: peer}
  - wait: 300ms
  - heal
  - converge: {within: 3s}
