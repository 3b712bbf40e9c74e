{{- if .Values.serviceMonitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "sppd-sync.name" . }}
  labels: {{ include "sppd-sync.labels" . | fromYaml | merge (deepCopy .Values.serviceMonitor.labels) | toJson }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: {{ .Chart.Name }}
      app.kubernetes.io/instance: {{ quote .Release.Name }}
  endpoints: [{ port: http, interval: {{ .Values.serviceMonitor.interval }} }]
{{- end }}
