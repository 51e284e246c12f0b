# node-3 has a permanent neighbour entry with a wrong MAC for node-1's underlay address.
lab: {nodes: 3, workloads: 1, target: node-2}
steps:
  - command:
      on: node-3
      run: ip neighbour replace "$(awk '$1 == "node-1" { print $5 }' "$RC_HOSTS")" lladdr 02:00:00:00:99:99 dev "$RC_UNDERLAY_LINK"
  - converge: {within: 2s}
