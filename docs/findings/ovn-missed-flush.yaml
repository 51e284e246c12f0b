guarantee: A steady UDP client leaves a backend that was removed while the client's agent was down.
lab: {nodes: 2}
steps:
  - stop: {on: node}
  - set-backends: {backends: peer}
  - start: {on: node}
  - converge: {within: 3s}
