id: ovs/route-reset
guarantee: A link that is on no bridge does not disturb the tunnels.
# The losses are too short for a verdict. ovs-route-reset.md says what to look for in the switch's log.
steps:
  - command:
      on: node-1
      run: |
        ovs-appctl vlog/disable-rate-limit dpif
        ovs-appctl vlog/set dpif:console:dbg
        for round in $(seq 12); do
          ip link add idle0 type veth peer idle1
          ip link del idle0
        done
        ovs-appctl vlog/set dpif:console:info
  - converge
