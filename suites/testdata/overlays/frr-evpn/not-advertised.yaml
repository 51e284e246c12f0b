# node-3 has left the EVPN: it has lost its entries for all others, and they theirs for it.
lab: {nodes: 3, workloads: 1, target: node-2}
steps:
  - command:
      on: node-3
      run: vtysh -c configure -c 'router bgp 64512' -c 'address-family l2vpn evpn' -c 'no advertise-all-vni'
  - converge: {within: 2s}
