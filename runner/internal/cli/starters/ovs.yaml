# A reconverge manifest: what runs on which hosts, how a workload joins, and how soon the network
# must recover. As it stands it is a real network, one Ethernet segment over a mesh of tunnels.
# Replace its parts with your own, one at a time. docs/manifest.md explains every key.
format: 1
description: A learning bridge on each node, with a tunnel to every other node.

# Set on the command line, as in --impl ./my-sdn.yaml,tunnel=geneve. Programs get $RC_OPT_TUNNEL.
options:
  tunnel: {description: the encapsulation, default: vxlan, values: [vxlan, geneve, gre]}

# Groups of hosts start in this order. Each host has its own network, /etc, /var and /run.
groups:
  # A central part goes in a group of its own. Nodes reach it at $RC_GROUP_CONTROL_IP.
  # - name: control
  #   services:
  #     - name: controller
  #       role: controller
  #       run: [./controller, --listen, "${RC_MANAGEMENT_IP}:6653"]
  #       ready: {listen: "${RC_MANAGEMENT_IP}:6653"}

  # The nodes carry the workloads. --nodes sets how many there are.
  - name: node
    ovs: true # the lab runs ovsdb-server and ovs-vswitchd on each
    setup: # jobs for a host's first boot
      - run: mkdir -p /var/lib/my-sdn
    services:
      # A service stays in the foreground. Scenarios stop, kill and pause it by its role.
      - name: agent
        role: agent
        # A string is a shell script; a list, as in [./agent, --verbose], is a command.
        run: |
          configure() {
            set -- --may-exist add-br br0 -- set bridge br0 datapath_type="$RC_DATAPATH_TYPE"
            # $RC_HOSTS lists the lab's hosts. Protected ports never forward to each other, so the mesh has no loop.
            while read -r host _ group _ address _; do
              [ "$group" = node ] && [ "$host" != "$RC_HOST" ] || continue
              set -- "$@" -- --may-exist add-port br0 "to-$host" -- set port "to-$host" protected=true \
                -- set interface "to-$host" type="$RC_OPT_TUNNEL" options:remote_ip="$address"
            done < "$RC_HOSTS"
            for link in $(ls /var/lib/my-sdn); do
              [ ! -e "/sys/class/net/$link" ] || set -- "$@" -- --may-exist add-port br0 "$link"
            done
            # The last round may have put a port back just after its detach.
            for port in $(ovs-vsctl --timeout=2 list-ports br0 2>/dev/null | grep -v ^to-); do
              [ -e "/var/lib/my-sdn/$port" ] || set -- "$@" -- --if-exists del-port br0 "$port"
            done
            ovs-vsctl --timeout=2 "$@" && ovs-ofctl add-flow br0 priority=0,actions=normal
          }
          until configure; do sleep 0.5; done
          echo configured
          while sleep 0.5; do configure || true; done
        ready: {log: ^configured}

workloads:
  # The lab makes each workload's link, and gives it an address. For a CNI plugin, replace veth,
  # attach and detach with:
  #   cni: {config-file: /etc/cni/net.d/10-my-sdn.conflist, path: [/opt/cni/bin]}
  veth: {subnet: 10.8.0.0/16, mtu: 1400}
  attach:
    - touch "/var/lib/my-sdn/$RC_HOST_LINK" && ovs-vsctl --may-exist add-port br0 "$RC_HOST_LINK"
  detach:
    - rm -f "/var/lib/my-sdn/$RC_HOST_LINK" && ovs-vsctl --if-exists del-port br0 "$RC_HOST_LINK"

# The paths that must work: between workloads on one node, and on two. Add host if a node can reach them.
paths: [local, cross]

# The time to recover after a fault. A kind of fault may have its own, as in ovs: 10s.
bounds: {default: 5s}

# The longest timer on which the network reacts. No scenario passes before it has gone by.
settle: 500ms
