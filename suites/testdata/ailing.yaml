extends: ./plain.yaml
description: From its second start on, the agent has an ailment. The kernel goes on forwarding.
options:
  ailment: {default: none}
groups:
  - name: node
    services:
      - name: agent
        restart: on-failure
        run: |
          echo ready
          [ -e /run/started ] || { touch /run/started; exec sleep 1h; }
          case $RC_OPT_AILMENT in
            spins) while :; do :; done ;;
            polls) while sleep 0.05; do ip link >/dev/null; done ;;
            quits) sleep 0.1; exit 0 ;;
            aborts) [ -e /run/aborted ] || { touch /run/aborted; sleep 0.1; kill -ABRT $$; } ;;
          esac
          exec sleep 1h
