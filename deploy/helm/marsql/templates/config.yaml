{{- with .Values.secrets.values }}
apiVersion: v1
kind: Secret
metadata: {{- include "marsql.metadata" (list $ "secrets") | nindent 2 }}
data:
  {{- range $name, $value := . }}
  {{ quote $name }}: {{ b64enc $value | quote }}
  {{- end }}
{{- end }}

{{- range $group, $config := .Values.config }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "marsql.metadata" (list $ (print $group "-config")) | nindent 2 }}
data: {{- merge (dict "marsql.toml" $config.settings) $config.files | toYaml | nindent 2 }}
---
{{- /* Made even when empty, so that the first file to be added does not change the pods. */}}
apiVersion: v1
kind: Secret
metadata: {{- include "marsql.metadata" (list $ (print $group "-config")) | nindent 2 }}
data:
  {{- range $name, $value := $config.secretFiles }}
  {{ quote $name }}: {{ b64enc $value | quote }}
  {{- end }}
{{- end }}
