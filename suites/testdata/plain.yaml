# A kernel bridge and a VXLAN device on each node. Its programs do nothing, so a lab is up at once, and
# whatever a fault did is still there to be looked at.
format: 1
options:
  colour: {default: red}
  build: {path: true}
groups:
  - name: control
    services:
      - {name: store, role: store, run: [sleep, 1h]}
  - name: node
    files:
      - {path: /etc/agent.conf, content: "${RC_OPT_COLOUR} ${RC_NAME} ${RC_UNDERLAY_IP}"}
    boot:
      - name: links
        run: |
          ip link add br0 up type bridge
          ip link add vx0 up master br0 type vxlan id 1 dstport 4789 dev "$RC_UNDERLAY_LINK" remote "198.18.0.$((4 - RC_INDEX))"
          ip link add idle0 up type bridge
          ip address add 192.0.2.1/24 dev idle0
          ip link add idle1 up type vxlan id 2 dstport 4789 dev eth1
    services:
      - name: agent
        role: agent
        run: |
          [ -z "$RC_OPT_BUILD" ] || cat "$RC_OPT_BUILD" >/run/build
          echo ready
          exec sleep 1h
        ready: {log: ready}
workloads:
  veth: {subnet: 10.9.0.0/16, mtu: 1450}
  attach:
    - ip link set "$RC_HOST_LINK" master br0
  detach: ["true"]
links: {bridge: br0, tunnel: vx0, gateway: idle0}
operations:
  mark: {on: control, run: 'echo "$RC_NODE $RC_SUBNET" >/run/mark'}
  broken: "false"
cores: 0.3
