# vxlan0 in the overlay's namespace on node-2 is down.
lab: {nodes: 3, workloads: 1, target: node-2}
steps:
  - command: |
      for ns in /run/docker/netns/1-*; do
        overlay="nsenter --net=$ns"
        $overlay ip address show br0 | grep -q ' 10\.1\.' && break
      done
      $overlay ip link set vxlan0 down
  - converge: {within: 2s}
