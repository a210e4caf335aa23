{{- /* vLLM's key guards only some of its routes, and one that it leaves open generates text. */}}
{{- if and .Values.networkPolicy (include "marsql.startedEngines" . | fromYaml) }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "marsql.metadata" (list $ "engines") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "marsql.releaseLabels" . | nindent 6 }}
      marsql/job: engines
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8000}]
      from:
        {{- range $name, $service := .Values.services }}
        {{- if $service.engine }}
        - podSelector:
            matchLabels: {{- include "marsql.selector" (list $ $name) | nindent 14 }}
        {{- end }}
        {{- end }}
        {{- with .Values.monitoring.namespace }}
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: {{ quote . }}}
        {{- end }}
{{- end }}
