id: ovs/port-number
guarantee: A port on the dead VLAN gets nothing of the port that it replaces.
# tap1 is of tenant 1, and tap2 of tenant 2. The pause holds open a window of some milliseconds.
lab: {layout: [3, 2], tenants: 2, target: node-1}
steps:
  - kill: {keep-down: true}
  - command:
      run: |
        ovs-vsctl del-port tap2
        ovs-appctl revalidator/wait
        ovs-appctl revalidator/pause
        ovs-vsctl del-port tap1 -- add-port br-int tap2 tag=4095
        sleep 0.3
        ovs-appctl revalidator/resume
  - start
  - converge
