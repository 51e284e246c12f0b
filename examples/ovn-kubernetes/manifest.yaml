format: 1
name: ovn-kubernetes
description: Your build of ovn-kubernetes with central databases and a shared gateway, on the hosts' OVN.
extends: kubernetes

options:
  bin:
    description: A folder with ovnkube and ovn-k8s-cni-overlay. Without it they are in /usr/bin and /usr/libexec/cni of the image or root.
    path: true

requires:
  - {file: "${RC_OPT_BIN}/ovnkube", when: {bin: "!"}}
  - {file: "${RC_OPT_BIN}/ovn-k8s-cni-overlay", when: {bin: "!"}}
  - {file: /usr/bin/ovnkube, when: {bin: ""}}
  - {file: /usr/libexec/cni/ovn-k8s-cni-overlay, when: {bin: ""}}
  - {file: ovn-northd, package: ovn-central}
  - {file: ovn-controller, package: ovn-host}
  - {file: nft, package: nftables}
  - {file: iptables, package: iptables, rpm: iptables-nft}
  - {file: sysctl, package: procps, rpm: procps-ng}

groups:
  - name: control
    files:
      - &configuration
        path: /etc/openvswitch/ovn_k8s.conf
        content: |
          [default]
          cluster-subnets=10.244.0.0/16/24
          [kubernetes]
          service-cidrs=10.96.0.0/16
          apiserver=https://${RC_GROUP_CONTROL_IP}:6443
          cacert=/var/run/secrets/kubernetes.io/serviceaccount/ca.crt
          tokenFile=/var/run/secrets/kubernetes.io/serviceaccount/token
          host-network-namespace=ovn-host-network
          [ovnnorth]
          address=tcp:${RC_GROUP_CONTROL_IP}:6641
          [ovnsouth]
          address=tcp:${RC_GROUP_CONTROL_IP}:6642
          [gateway]
          mode=shared
          nodeport=true
    setup:
      - {name: namespaces, after: [kube-apiserver], run: "kubectl create namespace ovn-kubernetes; kubectl create namespace ovn-host-network"}
    services:
      - name: northbound
        role: store
        run: exec /usr/share/ovn/scripts/ovn-ctl run_nb_ovsdb --db-nb-create-insecure-remote=yes --ovn-nb-log="-vconsole:info -vfile:off"
        ready: {listen: "${RC_MANAGEMENT_IP}:6641"}
      - name: southbound
        role: store
        run: exec /usr/share/ovn/scripts/ovn-ctl run_sb_ovsdb --db-sb-create-insecure-remote=yes --ovn-sb-log="-vconsole:info -vfile:off"
        ready: {listen: "${RC_MANAGEMENT_IP}:6642"}
      - name: ovn-northd
        role: controller
        after: [northbound, southbound]
        run: [ovn-northd, --pidfile, -vconsole:info, -vsyslog:off]
        ready: {file: /run/ovn/ovn-northd.pid}
      - name: ovnkube-master
        role: controller
        after: [namespaces, kube-apiserver, ovn-northd]
        run: exec "${RC_OPT_BIN:-/usr/bin}/ovnkube" --init-master="$RC_NAME"
        ready: {log: Completing all the Watchers, timeout: 60s}

  - name: node
    ovs: true
    owns: [underlay]
    files: [*configuration]
    boot:
      # The host's own network configuration, which has the uplink on the gateway's bridge as OpenShift's does.
      - name: uplink
        run: |
          mkdir -p /run/ovn
          ovs-vsctl set Open_vSwitch . external_ids:ovn-bridge-datapath-type="$RC_DATAPATH_TYPE" \
            -- --may-exist add-br breth0 -- set Bridge breth0 datapath_type="$RC_DATAPATH_TYPE" \
            other_config:hwaddr="$(cat /sys/class/net/eth0/address)" -- --may-exist add-port breth0 eth0
          ip address replace "$RC_UNDERLAY_IP/16" dev breth0
          ip link set breth0 up
    services:
      - name: ovn-controller
        role: agent
        run: [ovn-controller, "unix:/run/openvswitch/db.sock", --pidfile, -vconsole:info, -vsyslog:off]
        ready: {log: 'db\.sock: connected', run: [ovs-vsctl, br-exists, br-int]}
      - name: ovnkube-node
        role: agent
        after: [ovn-controller]
        # No packet of a lab leaves by the next hop, but there must be one.
        run: exec "${RC_OPT_BIN:-/usr/bin}/ovnkube" --init-node="$NODE_NAME" --gateway-interface=breth0 --gateway-nexthop=198.18.0.1
        ready: {log: Default node network controller initialized and ready, timeout: 60s}

workloads:
  cni:
    config-file: /etc/cni/net.d/10-ovn-kubernetes.conf
    no-check: true

offers: {services: {}, policy: {}, anti-spoofing: true}
links: {gateway: ovn-k8s-mp0}

# ovnkube looks at the gateway's bridge every 15s. client-go gives up a silent connection after 45s, and
# waits up to a minute before it watches again.
bounds: {default: 20s, network: 60s, control: 60s}
settle: 1500ms
cores: 2

state:
  - on: control
    run: |
      kubectl get nodes -o jsonpath='{range .items[*]}{.metadata.name} {.metadata.annotations.k8s\.ovn\.org/node-subnets}{"\n"}{end}' >/tmp/subnets
      sed -En 's|^(\S+) .*"default":\["([^"]+)".*|subnet\t\2\t\1|p' /tmp/subnets

variants:
  - when: {bin: "!"}
    workloads:
      cni: {path: ["${RC_OPT_BIN}"]}
