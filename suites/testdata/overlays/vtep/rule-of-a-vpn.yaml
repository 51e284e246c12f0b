# A new routing rule of node-2 sends node-1's subnet to the table of a VPN.
lab: {nodes: 3, workloads: 1, target: node-2}
steps:
  - command: |
      ip link add vpn0 type veth peer name vpn1
      ip link set vpn0 up
      ip link set vpn1 up
      ip route add default dev vpn0 table 52
      ip rule add priority 5270 to 10.244.1.0/24 lookup 52
  - converge: {within: 2s}
