# Found by "reconverge explore" on "neutron". It failed 2 of 2 times:
# isolate: "a packet of w1 on node-1 (tenant 1) reached w2 on node-1 (tenant 2), after \"rename node-1 to a DNS name\""
format: 1
id: explore/rename
lab: {layout: [2, 2], tenants: 2, target: node-1}
steps:
  - rename: {on: target}
  - retire-old-name: {on: target}
  - recreate-lost: {on: target}
  - converge
  - match: {if-listed: true}
  - unique
  - noloop
