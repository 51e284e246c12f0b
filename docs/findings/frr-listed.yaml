# frr-evpn with a reflector that lists its three nodes, in place of taking any as a dynamic neighbour.
extends: frr-evpn
groups:
  - name: control
    services:
      - name: reflector
        files:
          - path: /etc/frr/bgpd.conf
            content: |
              router bgp 64512
               bgp router-id ${RC_MANAGEMENT_IP}
               no bgp default ipv4-unicast
               neighbor nodes peer-group
               neighbor nodes remote-as internal
               neighbor nodes timers 1 3
               neighbor nodes timers connect 1
               neighbor 198.19.0.2 peer-group nodes
               neighbor 198.19.0.3 peer-group nodes
               neighbor 198.19.0.4 peer-group nodes
               address-family l2vpn evpn
                neighbor nodes activate
                neighbor nodes route-reflector-client
