# A new filter of tc on node-3's vtep0 takes every packet away.
lab: {nodes: 3, workloads: 1, target: node-2}
steps:
  - command:
      on: node-3
      run: |
        ip link add sink0 type veth peer name sink1
        tc qdisc add dev vtep0 ingress
        tc filter add dev vtep0 ingress u32 match u32 0 0 action mirred egress redirect dev sink0
  - converge: {within: 2s}
