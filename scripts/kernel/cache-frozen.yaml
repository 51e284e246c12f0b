id: kernel/cache-frozen
guarantee: Nobody clears flow-restore-wait, so this fails although cached flows keep forwarding.
steps:
  - command: {run: "ovs-vsctl --no-wait set Open_vSwitch . other_config:flow-restore-wait=true"}
  - restart: {service: vswitchd}
  - converge: {within: 2s}
