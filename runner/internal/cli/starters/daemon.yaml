# A reconverge manifest for a daemon that programs the kernel. As it stands it is a real network: one Ethernet
# segment over VXLAN. Replace its parts with your own, one at a time. docs/manifest.md explains every key.
format: 1
description: A Linux bridge on each node, with a VXLAN device that floods to every other node.

# Hosts see this folder. A build that is elsewhere needs an option: --impl ./my-sdn.yaml,agent=../bin/agent
# options:
#   agent: {description: the build to test, path: true, default: agent}

requires:
  - {file: ip, package: iproute2, rpm: iproute}

# Groups of hosts start in this order. Each host has its own network, /etc, /var and /run.
groups:
  # A central part goes in a group of its own. Nodes reach it at $RC_GROUP_CONTROL_IP.
  # - name: control
  #   services:
  #     - {name: controller, role: controller, run: [./controller], ready: {listen: "${RC_MANAGEMENT_IP}:7000"}}

  # The nodes carry the workloads. --nodes sets how many there are.
  - name: node
    boot: # jobs for every boot
      - run: ip link add br0 up type bridge
    services:
      # A service stays in the foreground. Scenarios stop, kill and pause it by its role.
      - name: agent
        role: agent
        # A string is a shell script; a list, as in ["${RC_OPT_AGENT}", --address, "${RC_UNDERLAY_IP}"], is a command.
        run: |
          configure() {
            [ -e /sys/class/net/vx0 ] || ip link add vx0 mtu 1450 type vxlan id 1 dstport 4789 nolearning || return
            # $RC_HOSTS lists the lab's hosts.
            peers=$(awk -v me="$RC_HOST" '$3 == "node" && $1 != me { print $5 }' "$RC_HOSTS")
            for peer in $peers; do
              bridge fdb append 00:00:00:00:00:00 dev vx0 dst "$peer" || return
            done
            for gone in $(bridge fdb show dev vx0 | awk '$2 == "dst" { print $3 }' | grep -vxF "$peers"); do
              bridge fdb delete 00:00:00:00:00:00 dev vx0 dst "$gone" || return
            done
            ip link set vx0 master br0 up
          }
          until configure; do sleep 0.5; done
          echo configured
          while sleep 0.5; do configure || true; done
        ready: {log: ^configured}

workloads:
  # The lab makes each workload's link, and gives it an address. These commands connect the node's end.
  veth: {subnet: 10.8.0.0/16, mtu: 1450}
  attach:
    - ip link set "$RC_HOST_LINK" master br0
  detach:
    - '[ ! -e "/sys/class/net/$RC_HOST_LINK" ] || ip link set "$RC_HOST_LINK" nomaster'

# The paths that must work: between workloads on one node, and on two. Add host if a node can reach them.
paths: [local, cross]

# The time to recover after a fault. A kind of fault may have its own, as in node: 10s.
bounds: {default: 5s}

# The longest timer on which the network reacts. No scenario passes before it has gone by.
settle: 500ms
