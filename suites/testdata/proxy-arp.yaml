# No node holds the gateway's address: each answers for it by proxy ARP, and sends from its uplink's.
groups:
  - name: node
    boot:
      - run: |
          echo 1 >/proc/sys/net/ipv4/ip_forward
          ip route add 10.7.0.0/16 dev eth0
    services:
      - name: agent
        role: agent
        run: |
          while :; do
            awk -v me="$RC_HOST" '$1 != me { print "route replace 10.7." $4 ".0/24 via " $5 }' "$RC_HOSTS" | ip -batch -
            ip route replace 10.7.0.0/16 dev eth0
            sleep 0.2
          done
workloads:
  veth: {subnet: "10.7.${RC_NODE_INDEX}.0/24", gateway: "10.7.${RC_NODE_INDEX}.1"}
  attach:
    - |
      echo 1 >"/proc/sys/net/ipv4/conf/$RC_HOST_LINK/proxy_arp"
      echo 0 >"/proc/sys/net/ipv4/neigh/$RC_HOST_LINK/proxy_delay"
      ip route replace "$RC_WORKLOAD_IP" dev "$RC_HOST_LINK"
paths: [local, cross, host]
settle: 200ms
