id: kernel/delay
guarantee: Every path is right again after the underlay has been slow.
steps:
  - delay: {by: 50ms, for: 1s}
  - converge
