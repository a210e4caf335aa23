{{- if not .Values.store.url }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "marsql.metadata" (list $ "store") | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep # answers, confirmations and the audit outlive the release
spec: {{- include "marsql.claimSpec" .Values.store | nindent 2 }}
{{- end }}
