# vxlan0 in the overlay's namespace on node-3 is gone.
lab: {nodes: 3, workloads: 1, target: node-2}
steps:
  - command:
      on: node-3
      run: |
        for ns in /run/docker/netns/1-*; do
          overlay="nsenter --net=$ns"
          $overlay ip address show br0 | grep -q ' 10\.1\.' && break
        done
        $overlay ip link delete vxlan0
  - converge: {within: 2s}
