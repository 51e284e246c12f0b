# A rule in node-2's input chain drops VXLAN's UDP port.
lab: {nodes: 3, workloads: 1, target: node-2}
steps:
  - command: |
      nft add table inet guard
      nft add chain inet guard input '{ type filter hook input priority 10; }'
      nft add rule inet guard input udp dport 4789 drop
  - converge: {within: 2s}
