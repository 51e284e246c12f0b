guarantee: A Node is Ready while its node can be heard, and keeps the conditions that others have set.
lab: {nodes: 2, workloads: 1, target: node-1}
setup:
  - command:
      on: control
      run: |
        kubectl patch node node-1 --subresource=status -p '{"status": {"conditions": [{"type": "NetworkUnavailable", "status": "False"}]}}'
        cat >/etc/conditions <<'END'
        kubectl get nodes -o jsonpath="{.items[*].status.conditions[?(@.type=='$1')].status}" | grep -x "$2"
        END
steps:
  - check: {on: control, run: sh /etc/conditions Ready "True True"}
  - power-off
  - check: {on: control, within: 10s, run: sh /etc/conditions Ready "Unknown True"}
  # A controller that starts afresh has not heard from the node either.
  - restart: {on: control, service: node-lifecycle}
  - wait: {for: 3s}
  - command: {on: control, run: sh /etc/conditions Ready "Unknown True"}
  - power-on: {ip: new}
  - check: {on: control, within: 5s, run: sh /etc/conditions Ready "True True"}
  - converge
  - blackhole: {on: node-2, network: management}
  - check: {on: control, within: 10s, run: sh /etc/conditions Ready "True Unknown"}
  - heal
  - check: {on: control, within: 5s, run: sh /etc/conditions Ready "True True"}
  - check: {on: control, run: sh /etc/conditions NetworkUnavailable False}
  - converge
