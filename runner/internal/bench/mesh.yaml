format: 1
name: mesh
description: A static routed overlay with no control plane, as Mininet's bridges have none.

groups:
  - name: node
    ovs: true
    setup:
      - run: |
          ovs-vsctl add-br br0 -- set bridge br0 datapath_type="$RC_DATAPATH_TYPE" fail_mode=secure \
            -- add-port br0 tunnel -- set interface tunnel type=vxlan options:remote_ip=flow ofport_request=1
          {
            # The switch is every workload's gateway, and answers ARP itself.
            echo "arp,arp_op=1 actions=move:eth_src->eth_dst,set_field:2->arp_op,set_field:02:00:00:00:00:01->eth_src,\
          move:arp_sha->arp_tha,move:eth_src->arp_sha,push:arp_tpa,move:arp_spa->arp_tpa,pop:arp_spa,in_port"
            while read -r host _ _ index address _; do
              [ "$host" = "$RC_HOST" ] || echo "ip,nw_dst=10.9.$index.0/24 actions=set_field:$address->tun_dst,output:1"
            done <"$RC_HOSTS"
          } | ovs-ofctl --no-names add-flows br0 -

workloads:
  veth: {subnet: "10.9.${RC_NODE_INDEX}.0/24", gateway: "10.9.${RC_NODE_INDEX}.1", mtu: 1450}
  attach:
    - |
      port=$((${RC_HOST_LINK#tap} + 1))
      ovs-vsctl add-port br0 "$RC_HOST_LINK" -- set interface "$RC_HOST_LINK" ofport_request=$port
      ovs-ofctl --no-names add-flow br0 "ip,nw_dst=$RC_WORKLOAD_IP actions=set_field:$RC_WORKLOAD_MAC->eth_dst,output:$port"
  detach:
    - ovs-vsctl del-port br0 "$RC_HOST_LINK"

bounds: {default: 5s}
settle: 1ms
