# l2pop beside a service whose script is a path option.
extends: l2pop
options:
  script: {path: true}
  install: {default: "no", values: ["no", once, each-upgrade]}
groups:
  - name: node
    setup:
      - {name: install, when: {install: "!no"}, run: [cp, "${RC_OPT_SCRIPT}", /var/lib/script]}
    services:
      - {name: script, when: {install: "no"}, run: [sh, "${RC_OPT_SCRIPT}"], ready: {log: version}}
      - {name: script, when: {install: "!no"}, run: [sh, /var/lib/script], ready: {log: version}}
upgrade:
  order: [node]
  jobs:
    - {when: {install: each-upgrade}, after: [agent], run: [cp, "${RC_OPT_SCRIPT}", /var/lib/script]}
