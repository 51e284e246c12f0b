# A reconverge manifest for OVN as you deploy it. As it stands it runs the distribution's packages.
# Replace its parts with your own, one at a time. docs/manifest.md explains every key.
format: 1
description: OVN, with the settings of one deployment.
# ovn-ha has RAFT databases and gateways. For your own build of OVN, add ,root=DIR or ,image=NAME to --impl.
extends: ovn

# docs/implementations.md lists the options of the base.
options:
  tunnel: {default: geneve} # or vxlan
  topology: {default: switched} # or routed

groups:
  - name: control
    setup: # jobs for a host's first boot
      # What your installer writes to the northbound database.
      - name: northbound-settings
        after: [northbound]
        run: ovn-nbctl set NB_Global . options:northd_probe_interval=5000
  - name: node
    setup:
      # What it tells ovn-controller. The base sets the chassis, the remote and the tunnels' address.
      - name: chassis-settings
        run: |
          ovs-vsctl set Open_vSwitch . \
            external_ids:ovn-remote-probe-interval=5000 \
            external_ids:ovn-monitor-all=false

# The base gives each workload a logical port. Add what else your management system writes for one.
hooks:
  after-workload-add:
    - on: control
      run: ovn-nbctl set Logical_Switch_Port "$RC_WORKLOAD_ID" external_ids:owner=my-sdn

# The base allows 10s to recover, and 18s where a connection must time out first. A longer probe interval needs more:
# bounds: {network: 70s, control: 70s}
