apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "sppd-sync.name" . }}
  labels: {{- include "sppd-sync.labels" . | nindent 4 }}
spec:
  maxUnavailable: {{ int .Values.maxUnavailable }}
  # An outage of PostgreSQL must not block the draining of a node.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "sppd-sync.selector" . | nindent 6 }}
