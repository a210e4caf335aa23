{{/* A service's settings that the chart decides. Takes the root and the service's name. */}}
{{- define "marsql.variables" -}}
{{- $name := last . }}
{{- with first . }}
{{- $prefix := include "marsql.fullname" . }}
{{- $service := get .Values.services $name }}
MARSQL_CONFIG: /etc/marsql/marsql.toml
MARSQL_HOME: /var/lib/marsql
MARSQL_LIMITS__DRAIN_S: {{ int .Values.drainSeconds | quote }}
MARSQL_SERVICES__TOKEN_FILE: /secrets/service-token
MARSQL_SERVICES__SANDBOX: http://{{ $prefix }}-sandbox:8400

{{- if eq $name "orchestrator" }}
MARSQL_API_KEY_FILE: /secrets/api-key
MARSQL_AUDIT__ENABLED: {{ quote .Values.audit }}
MARSQL_SERVICES__GROUNDING: http://{{ $prefix }}-grounding:8400
MARSQL_SERVICES__GENERATION: http://{{ $prefix }}-generation:8400
MARSQL_SERVICES__VALIDATION: http://{{ $prefix }}-validation:8400
{{- with .Values.store.url }}
MARSQL_STORE__URL: {{ quote . }}
MARSQL_STORE__PASSWORD_FILE: /secrets/store-password
{{- end }}

{{- else if $service.engine }}
{{- with get (include "marsql.startedEngines" . | fromYaml) $service.engine }}
{{- /* A URL for each replica, so that a question stays with the one that has cached its prompt. */}}
{{- $host := printf "%s-%s-engine" $prefix $service.engine }}
{{- $urls := list }}
{{- range until (int .replicas) }}
  {{- $urls = append $urls (printf "http://%s-%d.%s:8000" $host . $host) }}
{{- end }}
MARSQL_ENGINES__DEFAULT__URLS: {{ join "," $urls }}
MARSQL_ENGINES__DEFAULT__API_KEY_FILE: /secrets/engine-key
{{- else }}
{{- $engine := get .Values.engines $service.engine }}
{{- if not $engine }}
  {{- fail (printf "services.%s.engine is %s, but there is no engines.%[2]s." $name $service.engine) }}
{{- end }}
MARSQL_ENGINES__DEFAULT__URLS: {{ join "," $engine.urls | quote }}
{{- with $engine.model }}
MARSQL_ENGINES__DEFAULT__MODEL: {{ quote . }}
{{- end }}
{{- with $engine.keyName }}
MARSQL_ENGINES__DEFAULT__API_KEY_FILE: /secrets/{{ . }}
{{- end }}
{{- end }}
{{- with $service.style }}
MARSQL_ENGINES__DEFAULT__STYLE: {{ quote . }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
