# l2pop without the workarounds by which the lab keeps Open vSwitch's own bugs out of verdicts.
extends: l2pop
groups:
  - name: node
    bare-ovs: true
