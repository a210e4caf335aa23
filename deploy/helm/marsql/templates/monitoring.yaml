{{- /* One Prometheus may watch other jobs and releases, so this label marks our series. */}}
{{- $release := printf "%s/%s" .Release.Namespace .Release.Name }}
{{- $selected := dict "labels" (default dict .Values.monitoring.labels) }}

{{- if .Values.monitoring.podMonitor }}
{{- if and .Values.networkPolicy (include "marsql.startedEngines" . | fromYaml) (not .Values.monitoring.namespace) }}
  {{- fail "Set monitoring.namespace to that of your Prometheus, or networkPolicy will keep it from the engines." }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{- include "marsql.metadata" (list $ "pods") | fromYaml | merge (deepCopy $selected) | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "marsql.releaseLabels" . | nindent 6 }}
  jobLabel: marsql/job
  podMetricsEndpoints:
    - port: http
      interval: 15s
      relabelings:
        - {action: replace, targetLabel: marsql_release, replacement: {{ $release }}}
{{- end }}

{{- if .Values.monitoring.prometheusRule }}
{{- if not .Values.monitoring.podMonitor }}
  {{- fail "monitoring.prometheusRule needs monitoring.podMonitor, whose labels the alerts select." }}
{{- end }}
{{- $text := .Files.Get "files/alerts.yml" | replace "docker compose ps --all" "kubectl get pods" }}
{{- /* A rolling update briefly adds a pod, whose going must not count as the loss of a replica. */}}
{{- $alerts := replace "max_over_time(job:up:sum" "quantile_over_time(0.75, job:up:sum" $text | fromYaml }}
{{- /* Add the label to every metric that the rules read, and to what they give. */}}
{{- $metric := `\b(job:up:sum|up|marsql_\w+|vllm:\w+)\b` }}
{{- range $alerts.groups }}
  {{- range .rules }}
    {{- $scoped := regexReplaceAll $metric .expr (printf `${1}{marsql_release=%q}` $release) }}
    {{- $_ := set . "expr" (replace "}{" "," $scoped) }}
    {{- $_ := set . "labels" (merge (dict "marsql_release" $release) (.labels | default dict)) }}
  {{- end }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "marsql.metadata" (list $ "alerts") | fromYaml | merge (deepCopy $selected) | toYaml | nindent 2 }}
spec: {{- toYaml $alerts | nindent 2 }}
{{- end }}
