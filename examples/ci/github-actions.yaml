# Save as .github/workflows/reconverge.yaml.
name: reconverge
on: [push, pull_request]
permissions: {contents: read}
env:
  IMPL: ./my-sdn.yaml
  DATAPATH: kernel # as in production; with "userspace", the step that loads the module can go

jobs:
  shard:
    runs-on: ubuntu-latest
    container:
      image: my-team/reconverge
      options: --privileged
      volumes: ["/lib/modules:/lib/modules:ro"] # the runner's, for modprobe
    strategy:
      fail-fast: false
      matrix: {shard: [1, 2, 3]}
    env:
      SHARD: ${{ matrix.shard }}
      SHARDS: ${{ strategy.job-total }}
    steps:
      - uses: actions/checkout@v4
      - run: modprobe openvswitch
      - run: reconverge run --impl "$IMPL" --datapath "$DATAPATH" --shard "$SHARD/$SHARDS" --out "shard-$SHARD"
      - uses: actions/upload-artifact@v4
        if: always()
        with: {name: "shard-${{ matrix.shard }}", path: "shard-${{ matrix.shard }}"}

  # Require this job. It must run when a shard has failed: a skipped job counts as passed.
  report:
    needs: shard
    if: always()
    runs-on: ubuntu-latest
    container: my-team/reconverge
    steps:
      - uses: actions/download-artifact@v4
        with: {pattern: shard-*}
      - run: reconverge report shard-* --out merged
      - uses: actions/upload-artifact@v4
        if: always()
        with: {name: merged, path: merged}
