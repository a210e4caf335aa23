{{- $prefix := include "marsql.fullname" . }}
{{- range $name, $service := .Values.services }}
{{- $selector := include "marsql.selector" (list $ $name) }}
{{- $group := ternary "agents" $name (hasKey $service "engine") }}
{{- $config := get $.Values.config $group }}
{{- $variables := include "marsql.variables" (list $ $name) | fromYaml }}
{{- $keepsStore := and (eq $name "orchestrator") (not $.Values.store.url) }}
{{- $readsRuns := and (eq $group "agents") $.Values.runsClaim }}

{{- /* A service mounts the secrets that its variables name, and no others. */}}
{{- $secrets := dict }}
{{- range $variable, $path := $variables }}
  {{- if hasSuffix "_FILE" $variable }}
    {{- $given := get (default dict $.Values.secrets.values) (base $path) }}
    {{- if and $.Values.secrets.values (not $given) }}
      {{- fail (printf "secrets.values needs %s, for the %s service." (base $path) $name) }}
    {{- end }}
    {{- $_ := set $secrets (base $path) $given }}
  {{- end }}
{{- end }}

{{- /* Keys and databases are reloaded in place. A change to anything else replaces the pods. */}}
{{- $readAtStart := list (omit (fromToml $config.settings) "keys" "databases") (omit $secrets "api-key") }}
{{- if eq $group "agents" }}
  {{- $readAtStart = append $readAtStart (pick $config "files" "secretFiles") }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "marsql.metadata" (list $ $name) | nindent 2 }}
spec:
  replicas: {{ $service.replicas }}
  progressDeadlineSeconds: 3900 # an agent is not ready until its engine has its weights
  strategy:
    {{- if $keepsStore }}
    type: Recreate # the old pod must let go of the store's volume first
    {{- else }}
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {{- end }}
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- $selector | nindent 8 }}
        marsql/job: {{ $name }}
      annotations:
        marsql/read-at-start: {{ toJson $readAtStart | sha256sum | quote }}
    spec:
      {{- include "marsql.podSpec" (list 10001 10001) | nindent 6 }}
      {{- with $.Values.pod }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
      # The preStop pause, the drain, and 10 s to close.
      terminationGracePeriodSeconds: {{ add 5 $.Values.drainSeconds 10 }}
      {{- if and (eq $name "sandbox") (not $.Values.databasesClaim) }}
      initContainers:
        - name: sample
          image: {{ quote $.Values.image }}
          command: [python, -m, marsql.bootstrap, --sample=/data]
          resources: {{- toYaml $service.resources | nindent 12 }}
          securityContext:
            {{- include "marsql.unprivileged" . | nindent 12 }}
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: data, mountPath: /data}
      {{- end }}
      containers:
        - name: {{ $name }}
          image: {{ quote $.Values.image }}
          command: [marsql, serve, {{ $name }}, --host=0.0.0.0, --port=8400]
          {{- if eq $name "sandbox" }}
          workingDir: /data
          {{- end }}
          env:
            {{- range $variable, $value := $variables }}
            - {name: {{ $variable }}, value: {{ quote $value }}}
            {{- end }}
          ports:
            - {name: http, containerPort: 8400}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 15
            {{- if eq $name "orchestrator" }}
            # Once ready it stays in the Service for a day. An engine's outage fails this probe on
            # every replica, and callers should then get a 503, not a refused connection.
            failureThreshold: 8640
            {{- end }}
          lifecycle:
            preStop: # the service stops listening at SIGTERM, so the nodes must first stop sending
              sleep: {seconds: 5}
          resources: {{- toYaml $service.resources | nindent 12 }}
          securityContext:
            {{- include "marsql.unprivileged" . | nindent 12 }}
            readOnlyRootFilesystem: true
          volumeMounts: # whole folders, since the kubelet never updates a subPath
            - {name: config, mountPath: /etc/marsql, readOnly: true}
            - {name: secrets, mountPath: /secrets, readOnly: true}
            - {name: home, mountPath: /var/lib/marsql}
            - {name: tmp, mountPath: /tmp}
            {{- if eq $name "sandbox" }}
            - {name: data, mountPath: /data, readOnly: true}
            {{- end }}
            {{- if $readsRuns }}
            - {name: runs, mountPath: /runs, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          projected:
            defaultMode: 0440
            sources:
              - configMap: {name: {{ $prefix }}-{{ $group }}-config}
              - secret: {name: {{ $prefix }}-{{ $group }}-config}
              {{- with $config.existingSecret }}
              - secret: {name: {{ quote . }}}
              {{- end }}
        - name: secrets
          secret:
            secretName: {{ include "marsql.secretName" $ | quote }}
            defaultMode: 0440
            items:
              {{- range keys $secrets | sortAlpha }}
              - {key: {{ quote . }}, path: {{ quote . }}}
              {{- end }}
        - name: home
          {{- if $keepsStore }}
          persistentVolumeClaim: {claimName: {{ $prefix }}-store}
          {{- else }}
          emptyDir: {}
          {{- end }}
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 1Gi}
        {{- if eq $name "sandbox" }}
        - name: data
          {{- with $.Values.databasesClaim }}
          persistentVolumeClaim: {claimName: {{ quote . }}, readOnly: true}
          {{- else }}
          emptyDir: {}
          {{- end }}
        {{- end }}
        {{- if $readsRuns }}
        - name: runs
          persistentVolumeClaim: {claimName: {{ quote $.Values.runsClaim }}, readOnly: true}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata: {{- include "marsql.metadata" (list $ $name) | nindent 2 }}
spec:
  selector: {{- $selector | nindent 4 }}
  ports:
    - {name: http, port: 8400, targetPort: http}
---
{{ include "marsql.disruptionBudget" (list $ $name) }}
{{- end }}
