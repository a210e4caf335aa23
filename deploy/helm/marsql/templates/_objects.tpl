{{/* What every object's name starts with. */}}
{{- define "marsql.fullname" -}}
{{ .Release.Name }}{{ if not (contains "marsql" .Release.Name) }}-marsql{{ end }}
{{- end }}

{{- define "marsql.releaseLabels" -}}
app.kubernetes.io/name: marsql
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end }}

{{/* The labels that select one workload's pods. Takes the root and the workload's name. */}}
{{- define "marsql.selector" -}}
{{ include "marsql.releaseLabels" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* An object's name and labels. Takes the root and the end of the name. */}}
{{- define "marsql.metadata" -}}
{{- $root := first . -}}
name: {{ include "marsql.fullname" $root }}-{{ last . }}
labels:
  {{- include "marsql.selector" . | nindent 2 }}
  app.kubernetes.io/managed-by: {{ $root.Release.Service }}
  helm.sh/chart: {{ print $root.Chart.Name "-" $root.Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "marsql.secretName" -}}
{{ .Values.secrets.existingSecret | default (print (include "marsql.fullname" .) "-secrets") }}
{{- end }}

{{/* The engines that agents name and the chart starts, each laid over the `vllm` defaults. */}}
{{- define "marsql.startedEngines" -}}
{{- $started := dict }}
{{- range .Values.services }}
  {{- $engine := get $.Values.engines (.engine | default "") }}
  {{- if and $engine (not $engine.urls) }}
    {{- $_ := set $started .engine (mergeOverwrite (deepCopy $.Values.vllm) $engine) }}
  {{- end }}
{{- end }}
{{- toYaml $started }}
{{- end }}

{{/* What the pods of services and engines share. Takes the user's and the group's ID. */}}
{{- define "marsql.podSpec" -}}
automountServiceAccountToken: false
{{- /* Links are variables such as MARSQL_SANDBOX_PORT, which marsql would refuse as settings. */}}
enableServiceLinks: false
{{- /* The pod's own first process then reaps workers that lost their parent. */}}
shareProcessNamespace: true
securityContext:
  runAsNonRoot: true
  runAsUser: {{ first . }}
  runAsGroup: {{ last . }}
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "marsql.unprivileged" -}}
allowPrivilegeEscalation: false
capabilities: {drop: [ALL]}
{{- end }}

{{- define "marsql.claimSpec" -}}
accessModes: [ReadWriteOnce]
resources:
  requests: {storage: {{ .storage }}}
{{- with .storageClass }}
storageClassName: {{ quote . }}
{{- end }}
{{- end }}

{{/* Takes the root and the workload's name. */}}
{{- define "marsql.disruptionBudget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "marsql.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "marsql.selector" . | nindent 6 }}
{{- end }}
