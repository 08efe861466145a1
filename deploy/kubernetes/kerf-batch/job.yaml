apiVersion: v1
kind: ConfigMap
metadata:
  name: {{quote .Name}}
  labels: {kerf-batch: {{quote .Name}}}
immutable: true # an index must keep its repository while the Job runs
data:
{{- range $name, $content := .Files}}
  {{$name}}: {{quote $content}}
{{- end}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{quote .Name}}
  labels: {kerf-batch: {{quote .Name}}}
spec:
  completionMode: Indexed
  completions: {{len .Repositories}}
  parallelism: {{.Parallel}}
  backoffLimitPerIndex: {{.Retries}}
  podReplacementPolicy: Failed # a session has one writer
  podFailurePolicy:
    rules:
      - action: FailIndex # wrong settings, or a limit: another try would end the same way
        onExitCodes: {containerName: kerf, operator: In, values: [2, 3]}
      - action: Ignore # an eviction uses up no retry
        onPodConditions: [{type: DisruptionTarget}]
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        {{- block "user" .}}
        {runAsNonRoot: true, runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch, seccompProfile: {type: RuntimeDefault}}
        {{- end}}
      containers:
        - name: kerf
          image: {{quote .Image}}
          command: [sh, /job/pod.sh]
          envFrom: [{secretRef: {name: {{quote .Secret}}}}]
          resources: {requests: {cpu: 500m, memory: 1Gi}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: job, mountPath: /job, readOnly: true}
            - {name: batch, mountPath: /batch, subPath: {{quote .Folder}}}
      volumes:
        - {name: job, configMap: {name: {{quote .Name}}}}
        - {name: batch, persistentVolumeClaim: {claimName: {{quote .Claim}}}}
---
# It only waits, so that kubectl exec and kubectl cp can reach the volume.
apiVersion: v1
kind: Pod
metadata:
  name: {{quote (print .Name "-results")}}
  labels: {kerf-batch: {{quote .Name}}}
spec:
  automountServiceAccountToken: false
  terminationGracePeriodSeconds: 1
  securityContext:
    {{- template "user"}}
  containers:
    - name: results
      image: {{quote .Image}}
      command: [tail, -f, /dev/null]
      resources: {requests: {cpu: 10m, memory: 32Mi}}
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
      volumeMounts: [{name: batch, mountPath: /batch, subPath: {{quote .Folder}}, readOnly: true}]
  volumes: [{name: batch, persistentVolumeClaim: {claimName: {{quote .Claim}}}}]
