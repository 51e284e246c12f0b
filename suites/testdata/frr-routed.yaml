# FRR with a routed subnet for each node. For IPv4 unicast, unlike EVPN, FRR 8.4 has graceful restart.
extends: frr-evpn
replaces: [features, hooks.after-node-change]
features: [{name: graceful-restart, when: {graceful-restart: "on"}}]
groups:
  - name: control
    services:
      - name: reflector
        files:
          - path: /etc/frr/bgpd.conf
            content: |
              router bgp 64512
               bgp router-id ${RC_MANAGEMENT_IP}
               ! In its first two minutes it says that it has restarted too, so a node drops its old routes without waiting for new ones.
               coalesce-time 0
               neighbor nodes peer-group
               neighbor nodes remote-as internal
               bgp listen range 198.19.0.0/16 peer-group nodes
               address-family ipv4 unicast
                neighbor nodes route-reflector-client
  - name: node
    boot: [{run: echo 1 >/proc/sys/net/ipv4/ip_forward}]
    services:
      - name: bgpd
        files:
          - path: /etc/frr/bgpd.conf
            content: |
              route-map underlay permit 1
               set ip next-hop ${RC_UNDERLAY_IP}
              router bgp 64512
               bgp router-id ${RC_MANAGEMENT_IP}
               no bgp network import-check
               neighbor ${RC_GROUP_CONTROL_IP} remote-as internal
               neighbor ${RC_GROUP_CONTROL_IP} timers connect 1
               address-family ipv4 unicast
                network 10.7.${RC_INDEX}.0/24 route-map underlay
workloads:
  tenants: false
  veth: {subnet: "10.7.${RC_NODE_INDEX}.0/24", gateway: "10.7.${RC_NODE_INDEX}.1"}
  attach:
    - |
      flock /run sh -ec '[ -e /sys/class/net/br0 ] || ip link add br0 address 02:00:00:00:00:01 up type bridge'
      ip address replace "10.7.$RC_NODE_INDEX.1/24" dev br0
      ip link set "$RC_HOST_LINK" master br0
