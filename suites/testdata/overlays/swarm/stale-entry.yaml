# The forwarding entries of node-2's vxlan0 lead to an address that no host has.
lab: {nodes: 3, workloads: 1, target: node-2}
steps:
  - command: |
      for ns in /run/docker/netns/1-*; do
        overlay="nsenter --net=$ns"
        $overlay ip address show br0 | grep -q ' 10\.1\.' && break
      done
      for mac in $($overlay bridge fdb show dev vxlan0 | grep dst | cut -d' ' -f1); do
        $overlay bridge fdb replace "$mac" dev vxlan0 dst 198.18.250.250 self permanent
      done
  - converge: {within: 2s}
