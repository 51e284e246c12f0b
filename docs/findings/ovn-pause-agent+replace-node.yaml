# Found by "reconverge explore" on "ovn". It failed 3 of 3 times:
# converge: "10 of 30 paths still down 18s after \"heal\""
format: 1
id: explore/pause-agent+replace-node
lab: {layout: [1, 1, 1], target: node-1}
steps:
  - pause: {on: target}
  - remove-node: {on: peer}
  - add-node: {ip-of: peer, workloads: 1}
  - wait: 300ms
  - heal
  - converge
  - match: {if-listed: true}
  - unique
