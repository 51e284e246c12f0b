id: ovs/last-tunnel-port
guarantee: A node whose last tunnel port was removed receives tunnel traffic again once it has a new one.
report: https://github.com/openvswitch/ovs/commit/9c600710bfa5d70f61add88d1edf56cb4c37b562
needs: ["feature:l2population"]
# With l2population, a node has tunnel ports only while it has workloads. Each peer is a chance to
# meet the bug, which depends on the order in which OVS visits its cached flows.
lab: {layout: [0, 1, 1, 1, 1], target: node-1}
steps:
  # A multicast, as on any LAN, puts wide flows first in the order in which node-1's datapath searches.
  - &multicast
    command:
      on: node-2
      run: |
        ip route replace 224.0.0.0/4 dev "$RC_UNDERLAY_LINK"
        bash -c 'echo >/dev/udp/224.0.0.251/5353'
  - add-workload
  - converge
  - *multicast

  # While there is no tunnel port, any packet from a peer, here a refusal, is cached as a wide flow
  # that overlaps the one for that peer's tunnel packets.
  - remove-workload
  - command:
      run: |
        while ovs-appctl tnl/ports/show | grep -q vxlan_sys_4789; do sleep 0.01; done
        for peer in $(awk '$3 == "node" && $1 != "node-1" { print $5 }' "$RC_HOSTS"); do
          bash -c ': </dev/tcp/$0/9' "$peer" 2>&1 | grep refused
        done
  - add-workload
  - converge
