# A single plugin's configuration, as a .conf file has it.
extends: cni
workloads:
  cni:
    config: |
      {"cniVersion": "1.1.0", "name": "lab", "type": "recorder", "bridge": "cni0", "isDefaultGateway": true,
       "capabilities": {"ips": true, "dns": true},
       "ipam": {"type": "host-local", "ranges": [[{"subnet": "10.244.${RC_INDEX}.0/24", "rangeEnd": "10.244.${RC_INDEX}.3"}]]}}
    path: ["${RC_DIR}", /usr/lib/cni, /usr/libexec/cni]
    runtime-config: '{"dns": {"searches": ["${RC_WORKLOAD}.lab"]}}'
    more-args: echo "TOKEN=$(cat /proc/sys/kernel/random/uuid)"
