guarantee: Each port that is plugged into a new OVS database has its iface-id.
lab: {nodes: 2}
steps:
  - lose-database
  - converge
  - check:
      within: 1s
      run: |
        for port in $(ovs-vsctl list-ports br-int | grep ^tap); do
          ovs-vsctl get Interface "$port" external_ids:iface-id
        done
