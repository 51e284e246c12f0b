# The packaged plugins with fixed routes, which leave Services to kube-proxy and enforce no NetworkPolicy.
extends: kubernetes
options:
  kube-proxy: {default: iptables}
  claim: {default: services, values: [services, policy]}
groups:
  - name: node
    boot:
      - name: routes
        run: |
          awk -v me="$RC_HOST" '$3 == "node" && $1 != me { print "route replace 10.244." $4 ".0/24 via " $5 }' "$RC_HOSTS" | ip -batch -
workloads:
  cni:
    config: |
      {"cniVersion": "1.0.0", "name": "lab", "type": "ptp",
       "ipam": {"type": "host-local", "subnet": "10.244.${RC_INDEX}.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}
offers: {services: {}}
settle: 1s
variants:
  - when: {claim: policy}
    offers: {policy: {}}
