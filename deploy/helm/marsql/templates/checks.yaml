{{- /* Values that fit the schema and still cannot work. This file renders nothing. */}}

{{- if not .Values.image }}
  {{- fail "Set image to your build of deploy/Dockerfile, as REPOSITORY:TAG." }}
{{- end }}

{{- if eq (empty .Values.secrets.existingSecret) (empty .Values.secrets.values) }}
  {{- fail "Set either secrets.existingSecret or secrets.values." }}
{{- end }}

{{- if and (gt (int .Values.services.orchestrator.replicas) 1) (not .Values.store.url) }}
  {{- fail "Several orchestrators must share a store on PostgreSQL. Set store.url, or services.orchestrator.replicas=1." }}
{{- end }}

{{- if regexMatch "://[^/@]*:[^/@]*@|[?&]password=" .Values.store.url }}
  {{- fail "store.url is shown in the pod's variables. Move its password to the Secret's store-password." }}
{{- end }}

{{- $prefix := include "marsql.fullname" . }}
{{- if not (regexMatch "^[a-z][a-z0-9-]{0,49}$" $prefix) }}
  {{- fail (printf "%s-orchestrator cannot name a Service, which starts with a letter and has no dot and at most 63 characters. Rename the release." $prefix) }}
{{- end }}

{{- range $name, $engine := include "marsql.startedEngines" . | fromYaml }}
  {{- if not $engine.model }}
    {{- fail (printf "engines.%s needs a model to start, or the urls of a server." $name) }}
  {{- end }}
  {{- if $engine.keyName }}
    {{- fail (printf "engines.%s.keyName goes with urls. An engine that the chart starts uses engine-key." $name) }}
  {{- end }}
  {{- if gt (len (printf "%s-%s-engine" $prefix $name)) 52 }}
    {{- fail (printf "%s-%s-engine is over the 52 characters of a StatefulSet's name. Shorten the release's." $prefix $name) }}
  {{- end }}
{{- end }}

{{- range $group, $config := .Values.config }}
  {{- $where := printf "config.%s.settings" $group }}
  {{- $settings := fromToml $config.settings }}
  {{- with $settings.Error }}
    {{- fail (printf "%s is not TOML: %s" $where .) }}
  {{- end }}
  {{- if and (eq $group "sandbox") (not $settings.databases) }}
    {{- fail (printf "%s needs at least one [databases.NAME]." $where) }}
  {{- end }}
  {{- if and (ne $group "sandbox") $settings.databases }}
    {{- fail (printf "Move [databases] from %s to config.sandbox.settings." $where) }}
  {{- end }}

  {{- /* A variable would win over each of these without a word. */}}
  {{- $owned := dict "limits.drain_s" "drainSeconds" "audit.enabled" "audit" "store.url" "store.url" "store.url_file" "store.url" }}
  {{- range $setting, $value := $owned }}
    {{- $path := splitList "." $setting }}
    {{- if hasKey (get $settings (first $path) | default dict) (last $path) }}
      {{- fail (printf "Take %s out of %s, and set the chart's value %s." $setting $where $value) }}
    {{- end }}
  {{- end }}

  {{- if not $config.existingSecret }}
    {{- range regexFindAll "\"/etc/marsql/[^\"]+" (toJson $settings) -1 }}
      {{- $file := trimPrefix "\"/etc/marsql/" . }}
      {{- if not (or (hasKey $config.files $file) (hasKey $config.secretFiles $file)) }}
        {{- fail (printf "%s names /etc/marsql/%s. Add it to config.%s.files or .secretFiles." $where $file $group) }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
