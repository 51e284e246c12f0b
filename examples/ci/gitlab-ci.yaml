# Save as .gitlab-ci.yml.
stages: [test, report]
variables:
  IMPL: ./my-sdn.yaml
default:
  image: {name: my-team/reconverge, entrypoint: [""]}

shard:
  stage: test
  tags: [privileged] # a runner whose containers are privileged
  parallel: 3
  script:
    - reconverge run --impl "$IMPL" --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL" --out "shard-$CI_NODE_INDEX"
  artifacts:
    when: always
    paths: [shard-*/]

report:
  stage: report
  when: always
  script:
    - reconverge report shard-* --out merged
  artifacts:
    when: always
    paths: [merged/]
    reports: {junit: merged/junit.xml}
