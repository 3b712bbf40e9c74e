apiVersion: v1
kind: Service
metadata:
  name: {{ include "sppd-sync.name" . }}
  labels: {{- include "sppd-sync.labels" . | nindent 4 }}
spec:
  selector: {{- include "sppd-sync.selector" . | nindent 4 }}
  ports: [{ name: http, port: 80, targetPort: http }]
