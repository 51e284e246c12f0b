format: 1
name: kubenet
description: A routed overlay whose agent knows only what the Node and Pod objects say.
extends: kubernetes

requires:
  - {file: /usr/lib/cni/host-local, rpm-file: /usr/libexec/cni/host-local, package: containernetworking-plugins}

groups:
  - name: node
    ovs: true
    files:
      # This makes the folder writable, where the machine has one of its own.
      - {path: /etc/cni/net.d/README, content: The agent writes its configuration here.}
    services:
      - name: agent
        role: agent
        run: [python3, -u, ./agent.py]
        ready: {log: ^synchronized}

workloads:
  cni:
    config-file: /etc/cni/net.d/kubenet.conflist
    path: ["${RC_DIR}"]

# The agent asks twice a second, and gives an answer two seconds.
bounds: {default: 5s}
settle: 500ms
