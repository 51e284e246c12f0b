# Found by "reconverge explore" on "ovn". It failed 3 of 3 times:
# hitless: "a gap of 219ms during \"restart agent on node-1\", where 100ms is allowed"
format: 1
id: explore/restart-agent
lab: {layout: [1, 1], target: node-1}
steps:
  - restart: {on: target}
  - hitless
  - match: {if-listed: true}
  - unique
