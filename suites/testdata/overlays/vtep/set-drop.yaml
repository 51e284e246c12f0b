# A new rule of node-3 drops what comes from an address in a set.
lab: {nodes: 3, workloads: 1, target: node-2}
steps:
  - command:
      on: node-3
      run: |
        nft add table ip f
        nft add chain ip f c '{ type filter hook forward priority 0; }'
        nft add rule ip f c ip saddr '{ 10.244.1.2, 10.244.9.9 }' drop
  - converge: {within: 2s}
