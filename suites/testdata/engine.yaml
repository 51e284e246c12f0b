# The plain network under a container engine in miniature. It makes the workloads' namespaces and cgroups,
# clears them away when it starts, and starts only with a token from the control host.
format: 1
extends: plain.yaml
options:
  namespace: {description: "a path to give for every workload, first for that of the node's first, or never"}
groups:
  - name: control
    setup:
      - run: echo 'a $secret' >/var/token
  - name: node
    cgroups: true
    setup:
      - inputs:
          token: {on: control, run: 'echo "$(cat /var/token) for $RC_NODE"'}
        run: '[ "$RC_INPUT_TOKEN" = "a \$secret for $RC_HOST" ]'
    services:
      - name: agent
        run: |
          for link in /sys/class/net/tap*; do [ ! -e "$link" ] || ip link delete "${link##*/}"; done
          echo ready
          exec sleep 1h
workloads:
  veth: null
  attach:
    - |
      box=box-$RC_WORKLOAD_ID
      mkdir -p "/sys/fs/cgroup/engine/$box"
      ip netns add "$box"
      ip link add "$RC_HOST_LINK" up master br0 mtu 1450 type veth peer eth0 mtu 1450 address "$RC_WORKLOAD_MAC" netns "$box"
      ip -n "$box" address add "10.9.0.${RC_WORKLOAD#w}/16" dev eth0
      ip -n "$box" link set eth0 up
  detach:
    - if [ -e "/run/netns/box-$RC_WORKLOAD_ID" ]; then ip netns delete "box-$RC_WORKLOAD_ID"; fi
  namespace:
    path:
      run: |
        if [ "$RC_OPT_NAMESPACE" = first ]; then ls /run/netns/box-* | head -n 1; exit; fi
        if [ "$RC_OPT_NAMESPACE" = never ]; then echo no image >&2; exit 1; fi
        echo "${RC_OPT_NAMESPACE:-/run/netns/box-$RC_WORKLOAD_ID}"
      refusal: no image
      timeout: 2s
    ends-with: [agent]
