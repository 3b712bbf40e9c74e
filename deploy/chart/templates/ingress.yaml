{{- if .Values.ingress.enabled -}}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "sppd-sync.name" . }}
  labels: {{- include "sppd-sync.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.ingress.annotations }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls: [{ hosts: [{{ quote .Values.ingress.host }}], secretName: {{ quote .Values.ingress.tlsSecret }} }]
  rules:
    - host: {{ quote .Values.ingress.host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: { name: {{ include "sppd-sync.name" . }}, port: { name: http } }
{{- end }}
