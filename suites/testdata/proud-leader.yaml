# A member that has led claims to lead for ever.
format: 1
extends: hostsubnet
options:
  members: {default: 3}
variants:
  - when: {members: 3}
    groups:
      - name: control
        quorum:
          leader: "[ -e /run/led ] || { hostsubnetctl leads && touch /run/led; }"
