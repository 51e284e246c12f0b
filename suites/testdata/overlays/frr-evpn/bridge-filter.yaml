# A new rule of node-3's bridge family drops IPv4 that it forwards.
lab: {nodes: 3, workloads: 1, target: node-2}
steps:
  - command:
      on: node-3
      run: |
        nft add table bridge f
        nft add chain bridge f c '{ type filter hook forward priority 0; }'
        nft add rule bridge f c ether type ip drop
  - converge: {within: 2s}
