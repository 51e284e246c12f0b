# Use "kubectl create", not "apply": it refuses a volume that holds an earlier run's results.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: reconverge-results}
spec:
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 1Gi}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: reconverge-shards}
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 3
  # A shard that fails is not run again, and does not stop the others.
  backoffLimitPerIndex: 0
  template:
    spec:
      restartPolicy: Never
      volumes: [{name: results, persistentVolumeClaim: {claimName: reconverge-results}}]
      containers:
        - name: shard
          image: my-team/reconverge
          securityContext: {privileged: true}
          resources: {requests: {cpu: "2", memory: 2Gi}}
          volumeMounts: [{name: results, mountPath: /results}]
          workingDir: /results
          env:
            - {name: IMPL, value: /sdn/my-sdn.yaml} # in the image
            - {name: SHARDS, value: "3"} # as completions
          command:
            - sh
            - -ec
            # Indexes start at 0, and shards at 1. The lab sees the node's cores, not the request.
            - |
              shard=$((JOB_COMPLETION_INDEX + 1))
              exec reconverge run --impl "$IMPL" --shard "$shard/$SHARDS" --parallel 1 --out "shard-$shard"
---
apiVersion: batch/v1
kind: Job
metadata: {name: reconverge-report}
spec:
  suspend: true # until the shards have ended
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      volumes: [{name: results, persistentVolumeClaim: {claimName: reconverge-results}}]
      containers:
        - name: report
          image: my-team/reconverge
          volumeMounts: [{name: results, mountPath: /results}]
          workingDir: /results
          command: [sh, -ec, exec reconverge report shard-* --out merged]
