# A reconverge manifest for a Kubernetes CNI. As it stands it is a real network, which routes each Node's podCIDR
# to its InternalIP. Replace its parts with your own, one at a time. docs/kubernetes.md says what the base gives.
format: 1
description: A bridge on each node, and an agent that routes between them by the Node objects.
# If kube-apiserver and etcd are not installed, add ,tools=DIR to --impl.
extends: kubernetes

requires:
  - {file: ip, package: iproute2, rpm: iproute}
  - {file: /usr/lib/cni/bridge, rpm-file: /usr/libexec/cni/bridge, package: containernetworking-plugins}
  - {file: /usr/lib/cni/host-local, rpm-file: /usr/libexec/cni/host-local, package: containernetworking-plugins}

groups:
  # Your CRDs and your controller:
  # - name: control
  #   setup:
  #     - {name: crds, after: [kube-apiserver], run: kubectl apply -f ./crds.yaml}
  #   services:
  #     - {name: controller, role: controller, after: [crds], run: [./controller]}

  - name: node
    # ovs: true # if it needs Open vSwitch
    services:
      # Each container of your DaemonSet is a service, as in run: [./agent]. An in-cluster client works.
      - name: agent
        role: agent
        run: [python3, -u, /opt/my-sdn/agent.py]
        ready: {log: ^synchronized}
        files:
          - path: /opt/my-sdn/agent.py
            content: |
              import json, ssl, subprocess, time
              from http.client import HTTPException
              from os import environ as env
              from pathlib import Path
              from urllib.request import Request, urlopen

              account = Path("/var/run/secrets/kubernetes.io/serviceaccount")
              tls = ssl.create_default_context(cafile=account / "ca.crt")
              url = f"https://{env['KUBERNETES_SERVICE_HOST']}:{env['KUBERNETES_SERVICE_PORT']}/api/v1/nodes"
              request = Request(url, headers={"Authorization": "Bearer " + (account / "token").read_text()})

              def ip(*args):
                  return subprocess.check_output(["ip", *args], text=True)

              def configure_plugin(subnet):
                  ipam = {"type": "host-local", "subnet": subnet, "dataDir": "/run/my-sdn"}
                  draft = Path("/run/my-sdn.new")
                  draft.write_text(json.dumps({"cniVersion": "1.0.0", "name": "my-sdn", "type": "bridge", "isDefaultGateway": True, "ipam": ipam}))
                  draft.replace("/run/my-sdn.conf")

              def synchronize(nodes):
                  stale = {route["dst"] for route in json.loads(ip("-json", "route", "show", "proto", "static"))}
                  for node in nodes:
                      subnet = node["spec"]["podCIDR"]
                      if node["metadata"]["name"] == env["NODE_NAME"]:
                          configure_plugin(subnet)
                          continue
                      stale.discard(subnet)
                      for address in node["status"].get("addresses", []):
                          if address["type"] == "InternalIP":
                              ip("route", "replace", subnet, "via", address["address"], "proto", "static")
                  for subnet in stale:
                      ip("route", "delete", subnet, "proto", "static")

              synchronized = False
              while True:
                  try:
                      with urlopen(request, timeout=2, context=tls) as answer:
                          synchronize(json.load(answer)["items"])
                      if not synchronized:
                          print("synchronized")
                      synchronized = True
                  except (OSError, HTTPException, subprocess.CalledProcessError) as error:
                      print(error)
                  time.sleep(0.5)

workloads:
  # The file that your agent writes. For your own plugins add, say, path: ["${RC_DIR}/bin"].
  cni: {config-file: /run/my-sdn.conf}

# If your network enforces Services or NetworkPolicies:
# offers: {services: {}, policy: {}}

# The paths that must work: between pods on one node, on two, and between a node and a pod.
paths: [local, cross, host]

# The time to recover after a fault. It must cover your client's back-off.
bounds: {default: 5s}

# The longest timer on which the network reacts. No scenario passes before it has gone by.
settle: 500ms
