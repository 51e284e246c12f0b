# The plain network, with a store that its agents keep a connection to, and one flaw at a time.
extends: ./plain.yaml
options:
  flaw:
    default: none
    values: [none, removal-hurts, fails-closed, breaks-on-reconnect, never-attaches, polls]
  ovs: {default: "off", values: ["on", "off"]}
groups:
  - name: control
    services:
      - name: store
        run:
          - python3
          - -uc
          - |
            import socket
            listener, clients = socket.create_server(("", 7000)), []
            print("ready")
            while True:
                clients.append(listener.accept())
        ready: {log: ready}
  - name: node
    services:
      - name: watcher
        run:
          - bash
          - -c
          - |
            store=/dev/tcp/$RC_GROUP_CONTROL_IP/7000
            case $RC_OPT_FLAW in
            polls) while sleep 0.3; do : <"$store"; done ;;
            fails-closed) while sleep 0.1; do timeout 0.3 bash -c ": <$store" && ip link set vx0 up || ip link set vx0 down; done ;;
            esac
            while :; do
              { [ -z "$again" ] || [ "$RC_OPT_FLAW" != breaks-on-reconnect ] || ip link set vx0 down; read -r; } <"$store"
              again=yes
              sleep 2
            done
workloads:
  attach:
    - timeout 1 bash -c "true </dev/tcp/$RC_GROUP_CONTROL_IP/7000"
    - '[ "$RC_OPT_FLAW $RC_WORKLOAD" = "never-attaches late" ] || ip link set "$RC_HOST_LINK" master br0'
  detach:
    - '[ "$RC_OPT_FLAW" != removal-hurts ] || { ip link set vx0 down; sleep 2; ip link set vx0 up; }'
bounds: {default: 4s}
settle: 200ms
variants:
  - when: {ovs: "on"}
    groups:
      - name: node
        ovs: true
        services:
          - {name: idler, run: "ovs-vsctl --may-exist add-br idle -- set bridge idle datapath_type=$RC_DATAPATH_TYPE; exec sleep 1h"}
