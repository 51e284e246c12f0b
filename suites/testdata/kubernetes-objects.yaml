guarantee: The Node and Pod objects follow nodes and workloads, so that a network that knows nothing else follows too.
lab: {nodes: 2, workloads: 1, target: node-1}
setup:
  - command:
      on: control
      run: |
        cat >/etc/expect <<'END'
        set -e
        kubectl get nodes,pods -o jsonpath='{range .items[*]}{.metadata.name} {.spec.podCIDR}{.spec.nodeName} {.status.addresses[?(@.type=="InternalIP")].address}{.status.podIP}{"\n"}{end}' >/tmp/objects
        diff - /tmp/objects
        END
steps:
  # The new workload has the second address, and gets the first at the reboot.
  - recreate-workload
  - add-node: {ip: 198.18.1.3}
  - command:
      on: control
      run: |
        sh /etc/expect <<END
        node-1 10.244.1.0/24 198.18.0.2
        node-2 10.244.2.0/24 198.18.0.3
        node-3 10.244.3.0/24 198.18.1.3
        w1-3 node-1 10.244.1.3
        w2-2 node-2 10.244.2.2
        w3-4 node-3 10.244.3.2
        END
  - converge

  - reboot: {ip: 198.18.1.1}
  - rename: {on: node-2, to: renamed}
  - command:
      on: control
      run: |
        sh /etc/expect <<END
        node-1 10.244.1.0/24 198.18.1.1
        node-3 10.244.3.0/24 198.18.1.3
        renamed 10.244.2.0/24 198.18.0.3
        w1-3 node-1 10.244.1.2
        w2-2 renamed 10.244.2.2
        w3-4 node-3 10.244.3.2
        END
  - converge

  - reboot: {name: rebooted}
  - remove-node: {on: node-2, abrupt: true}
  - command:
      on: control
      run: |
        sh /etc/expect <<END
        node-3 10.244.3.0/24 198.18.1.3
        rebooted 10.244.1.0/24 198.18.1.1
        w1-3 rebooted 10.244.1.2
        w3-4 node-3 10.244.3.2
        END
  # An agent can add to its Node's annotations, and the runtime's cache shows that the plugin got its Pod's uid.
  - command:
      run: |
        kubectl patch node "$NODE_NAME" --type=json -p '[{"op": "add", "path": "/metadata/annotations/vtep", "value": "1"}]'
        grep -rF "\"K8S_POD_UID\",\"$(kubectl get pod w1-3 -o jsonpath='{.metadata.uid}')\"" /var/lib/cni/results
  # A node's kubeconfig and environment lead to its own Node.
  - command: {run: 'test "$(kubectl get node "$NODE_NAME" -o jsonpath="{.status.addresses[0].address}")" = "$NODE_IP"'}
  - converge
