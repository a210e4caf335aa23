{{- $prefix := include "marsql.fullname" . }}
{{- $engines := include "marsql.startedEngines" . | fromYaml }}
{{- $script := .Files.Get "files/serve-vllm.sh" }}
{{- $secrets := pick (default dict .Values.secrets.values) "engine-key" "hf-token" }}
{{- if $engines }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "marsql.metadata" (list $ "serve-vllm") | nindent 2 }}
data: {{- dict "serve-vllm.sh" $script | toYaml | nindent 2 }}
{{- end }}

{{- range $key, $engine := $engines }}
{{- $name := print $key "-engine" }}
{{- $selector := include "marsql.selector" (list $ $name) }}
---
apiVersion: apps/v1
kind: StatefulSet # for a name and a volume of weights for each replica
metadata: {{- include "marsql.metadata" (list $ $name) | nindent 2 }}
spec:
  replicas: {{ $engine.replicas }}
  serviceName: {{ $prefix }}-{{ $name }}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- $selector | nindent 8 }}
        marsql/job: engines
      annotations:
        marsql/read-at-start: {{ list $script $secrets | toJson | sha256sum | quote }}
    spec:
      {{- /* 2000 is the image's own `vllm`. */}}
      {{- include "marsql.podSpec" (list 2000 0) | nindent 6 }}
      {{- with $engine.pod }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
      containers:
        - name: vllm
          image: {{ quote $engine.image }}
          command: [sh, /entrypoint/serve-vllm.sh]
          args:
            - {{ quote $engine.model }}
            - --gpu-memory-utilization=0.92
            - --max-model-len={{ int $engine.contextTokens }}
            - --tensor-parallel-size={{ $engine.gpus }}
            - --enable-prompt-tokens-details
            {{- range $engine.args }}
            - {{ quote . }}
            {{- end }}
          env:
            - {name: ENGINE_KEY_FILE, value: /secrets/engine-key}
            - {name: VLLM_HOST_IP, value: 127.0.0.1}
            - {name: VLLM_NO_USAGE_STATS, value: "1"}
            - name: HF_TOKEN
              valueFrom:
                secretKeyRef: {name: {{ include "marsql.secretName" $ | quote }}, key: hf-token, optional: true}
            {{- range $variable, $value := $engine.env }}
            - {name: {{ quote $variable }}, value: {{ quote $value }}}
            {{- end }}
          ports:
            - {name: http, containerPort: 8000}
          startupProbe:
            httpGet: {path: /health, port: http}
            timeoutSeconds: 5
            failureThreshold: 360 # an hour, since the first start downloads the weights
          livenessProbe:
            httpGet: {path: /health, port: http}
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /health, port: http}
            timeoutSeconds: 10
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          {{- $cards := dict "limits" (dict "nvidia.com/gpu" $engine.gpus) }}
          resources: {{- merge $cards $engine.resources | toYaml | nindent 12 }}
          securityContext: {{- include "marsql.unprivileged" . | nindent 12 }}
          volumeMounts:
            - {name: entrypoint, mountPath: /entrypoint, readOnly: true}
            - {name: secrets, mountPath: /secrets, readOnly: true}
            - {name: models, mountPath: /home/vllm/.cache}
            - {name: shm, mountPath: /dev/shm}
            {{- if $.Values.runsClaim }}
            - {name: runs, mountPath: /runs, readOnly: true}
            {{- end }}
      volumes:
        - name: entrypoint
          configMap: {name: {{ $prefix }}-serve-vllm}
        - name: secrets
          secret:
            secretName: {{ include "marsql.secretName" $ | quote }}
            defaultMode: 0440
            items:
              - {key: engine-key, path: engine-key}
        - name: shm
          emptyDir: {medium: Memory, sizeLimit: 2Gi}
        {{- with $.Values.runsClaim }}
        - name: runs
          persistentVolumeClaim: {claimName: {{ quote . }}, readOnly: true}
        {{- end }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: models
      spec: {{- include "marsql.claimSpec" $engine | nindent 8 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "marsql.metadata" (list $ $name) | nindent 2 }}
spec:
  clusterIP: None
  selector: {{- $selector | nindent 4 }}
  ports:
    - {name: http, port: 8000, targetPort: http}
---
{{ include "marsql.disruptionBudget" (list $ $name) }}
{{- end }}
