format: 1
name: flannel
description: Your build of flannel with the VXLAN backend, set up as its kube-flannel.yml does, and kube-proxy for Services.
extends: kubernetes

options:
  bin:
    description: A folder with flanneld and the CNI plugin flannel. Without it they are in /opt/bin and /opt/cni/bin of the image or root.
    path: true
  kube-proxy: {default: iptables}

features: [broadcast]

requires:
  - {file: "${RC_OPT_BIN}/flanneld", when: {bin: "!"}}
  - {file: "${RC_OPT_BIN}/flannel", when: {bin: "!"}}
  - {file: /opt/bin/flanneld, when: {bin: ""}}
  - {file: /opt/cni/bin/flannel, when: {bin: ""}}
  - {file: iptables, package: iptables, rpm: iptables-nft}

groups:
  - name: node
    files:
      - path: /etc/kube-flannel/net-conf.json
        content: '{"Network": "10.244.0.0/16", "EnableNFTables": false, "Backend": {"Type": "vxlan"}}'
    boot:
      # Kubernetes asks this of every node.
      - {name: forwarding, run: echo 1 >/proc/sys/net/ipv4/ip_forward}
    services:
      - name: flanneld
        role: agent
        # A node has no default route by which flanneld could choose the link.
        run: exec "${RC_OPT_BIN:-/opt/bin}/flanneld" --ip-masq --kube-subnet-mgr --iface="$RC_UNDERLAY_LINK"
        env: {EVENT_QUEUE_DEPTH: "5000", CONT_WHEN_CACHE_NOT_READY: "false"}
        config: /etc/kube-flannel/net-conf.json
        ready: {log: Running backend}

workloads:
  cni:
    config: |
      {"name": "cbr0", "cniVersion": "0.3.1", "plugins": [
        {"type": "flannel", "delegate": {"hairpinMode": true, "isDefaultGateway": true}},
        {"type": "portmap", "capabilities": {"portMappings": true}}
      ]}

paths: [local, cross, host]
links: {bridge: cni0, gateway: cni0, tunnel: flannel.1}

# client-go gives up a silent connection after 45s, and waits up to a minute before it watches again.
bounds: {default: 10s, network: 60s, control: 60s}
# kube-proxy writes its rules at most once a second.
settle: 1s

state:
  - on: control
    run: |
      kubectl get nodes -o jsonpath='{range .items[*]}subnet{"\t"}{.spec.podCIDR}{"\t"}{.metadata.name}{"\n"}{end}'
  - on: node
    each: true
    run: |
      for file in /var/lib/cni/networks/cbr0/10.*; do
        [ ! -e "$file" ] || printf 'address\t%s\t%.64s\n' "${file##*/}" "$(grep -m1 . "$file" || echo nobody)"
      done

variants:
  - when: {bin: "!"}
    workloads:
      cni: {path: ["${RC_OPT_BIN}", /opt/cni/bin, /usr/lib/cni, /usr/libexec/cni]}
  - when: {kube-proxy: "!off"}
    offers: {services: {}}
