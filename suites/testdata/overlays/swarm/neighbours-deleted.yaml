# The overlay's namespace on node-2 has lost the neighbour entries from which vxlan0 answers ARP.
lab: {nodes: 3, workloads: 1, target: node-2}
steps:
  - command: |
      for ns in /run/docker/netns/1-*; do
        overlay="nsenter --net=$ns"
        $overlay ip address show br0 | grep -q ' 10\.1\.' && break
      done
      $overlay ip neighbour flush dev vxlan0 nud permanent
  - add-workload
  - converge: {within: 2s}
