# A workload's link on node-3 is on the other tenant's bridge.
lab: {nodes: 3, workloads: 2, target: node-2, tenants: 2}
steps:
  - command:
      on: node-3
      run: ip link set "$(ls /sys/class/net/br1/brif | grep -v vni | head -1)" master br2
  - converge: {within: 2s}
