# A reconverge manifest for a CNI plugin. As it stands it tests the plugins bridge and host-local.
# Replace its parts with your own, one at a time. docs/manifest.md explains every key.
format: 1
description: A CNI configuration list, with routes between the nodes.
# The base gives node N the subnet 10.244.N.0/24, and the other nodes a route to it.
extends: cni

options:
  # Put your own list in this file. ${RC_INDEX} in it becomes the node's number.
  config: {default: my-sdn.conflist}
  # The folder of your plugins, which is searched before the distribution's.
  # plugins: {default: bin}
  # If host-local does not give out the addresses:
  # ipam: {default: other}
  # If a node cannot reach its workloads:
  # host-paths: {default: "off"}
  # If the plugin uses Open vSwitch:
  # ovs: {default: "on"}

# If the plugin has a daemon, scenarios stop, kill and pause it by its role. It stays in the foreground.
# groups:
#   - name: node
#     services:
#       - {name: agent, role: agent, run: [./bin/agent], ready: {listen: /run/my-sdn.sock}}

# The time to recover after a fault. A kind of fault may have its own, as in node: 10s.
bounds: {default: 5s}
