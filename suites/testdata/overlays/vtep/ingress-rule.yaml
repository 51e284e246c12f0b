# A rule of the family netdev drops VXLAN as it enters node-3.
lab: {nodes: 3, workloads: 1, target: node-2}
steps:
  - command:
      on: node-3
      run: |
        nft add table netdev early
        nft add chain netdev early ingress "{ type filter hook ingress device $RC_UNDERLAY_LINK priority 0; }"
        nft add rule netdev early ingress udp dport 4789 drop
  - converge: {within: 2s}
