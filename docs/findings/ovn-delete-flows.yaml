# Found by "reconverge explore" on "ovn". It failed 3 of 3 times:
# converge: "10 of 10 paths still down 10s after \"delete the flows of every bridge on node-1\""
format: 1
id: explore/delete-flows
lab: {layout: [1, 1], target: node-1}
steps:
  - delete-flows: {on: target}
  - converge
  - match: {if-listed: true}
  - unique
