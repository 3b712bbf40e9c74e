{{- if and .Values.autoscaling.enabled (not .Values.reconcile) -}}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ include "sppd-sync.name" . }}
  labels: {{- include "sppd-sync.labels" . | nindent 4 }}
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: {{ include "sppd-sync.name" . }} }
  minReplicas: {{ int .Values.autoscaling.minReplicas }}
  maxReplicas: {{ int .Values.autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: {{ int .Values.autoscaling.cpuPercent }} }
{{- end }}
