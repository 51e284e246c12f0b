# Two nodes that route to each other's tunnel device by its MAC, as flannel does.
format: 1
options:
  mends: {default: "yes", values: ["yes", "no"]}
groups:
  - name: node
    boot:
      - name: links
        run: |
          peer=$((3 - RC_INDEX))
          echo 1 >/proc/sys/net/ipv4/ip_forward
          ip link add br0 up type bridge
          ip link add vx0 up address "02:00:00:00:00:0$RC_INDEX" type vxlan id 1 dstport 4789 dev "$RC_UNDERLAY_LINK" remote "198.18.0.$peer"
          ip address add 10.9.255.254/16 dev br0
          echo 1 >/proc/sys/net/ipv4/conf/br0/proxy_arp
          echo 0 >/proc/sys/net/ipv4/neigh/br0/proxy_delay
          ip route replace 10.9.0.0/16 via "192.0.2.$peer" dev vx0 onlink
          ip neighbour add "192.0.2.$peer" lladdr "02:00:00:00:00:0$peer" dev vx0
    services:
      - name: agent
        role: agent
        run: |
          peer=$((3 - RC_INDEX))
          while sleep 0.2; do
            [ "$RC_OPT_MENDS" = no ] || ip link set vx0 address "02:00:00:00:00:0$RC_INDEX"
            ip neighbour replace "192.0.2.$peer" lladdr "02:00:00:00:00:0$peer" dev vx0
          done
workloads:
  veth: {subnet: 10.9.0.0/16, mtu: 1450}
  attach:
    - ip link set "$RC_HOST_LINK" master br0 && ip route replace "${RC_WORKLOAD_IP%/*}" dev br0
  detach: ["true"]
paths: [local, cross]
links: {tunnel: vx0}
cores: 0.3
