format: 1
issues:
  - {scenario: tunnel-deleted, impl: ./manifest.yaml, invariant: converge, matches: still down, reason: Only a boot makes the tunnel.}
