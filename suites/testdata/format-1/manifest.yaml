# A kernel bridge and a VXLAN device on each of two nodes.
format: 1
options:
  relapse: {default: "no", values: ["no", "yes"]}
groups:
  - name: node
    boot:
      - name: links
        run: |
          ip link add br0 up type bridge
          ip link add vx0 up master br0 type vxlan id 1 dstport 4789 dev eth0 remote "198.18.0.$((3 - RC_INDEX))"
    services:
      - name: agent
        role: agent
        run: |
          echo ready
          if [ -e /run/started ] && [ "$RC_OPT_RELAPSE" = yes ]; then
            sleep 2; ip link set vx0 down; sleep 1; ip link set vx0 up
          fi
          touch /run/started
          exec sleep 1h
        ready: {log: ready}
workloads:
  veth: {subnet: 10.9.0.0/16, mtu: 1450}
  attach:
    - ip link set "$RC_HOST_LINK" master br0
  detach: ["true"]
bounds: {default: 3s}
settle: 200ms
