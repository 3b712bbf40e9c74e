{{- if .Values.prometheusRule.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "sppd-sync.name" . }}
  labels: {{ include "sppd-sync.labels" . | fromYaml | merge (deepCopy .Values.prometheusRule.labels) | toJson }}
spec: {{- .Files.Get "alerts.yml" | nindent 2 }}
{{- end }}
