# A tracked connection of node-3 still translates a UDP flow from a workload by a rule that is gone.
lab: {nodes: 3, workloads: 1, target: node-2}
steps:
  - command:
      on: node-3
      run: |
        iptables -t nat -A PREROUTING -d 192.0.2.1 -j DNAT --to-destination 192.0.2.2
        iptables -t nat -I PREROUTING -p udp -d 10.244.3.2 --dport 7472 -j DNAT --to-destination 10.244.3.77
  - flush: {on: node-3, table: conntrack}
  - wait: 1s
  - command: {on: node-3, run: iptables -t nat -D PREROUTING 1}
  - converge: {within: 2s, paths: {kinds: [udp-flow], classes: [cross]}}
