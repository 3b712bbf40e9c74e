{{- if .Values.reconcile -}}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "sppd-sync.name" . | trunc 53 }}-reconcile
  labels: {{- include "sppd-sync.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: post-install,post-upgrade
    helm.sh/hook-delete-policy: before-hook-creation # Its log is the report.
spec:
  backoffLimit: 2
  template:
    metadata:
      labels: {{ include "sppd-sync.podLabels" (list . "reconciliation") }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      {{- include "sppd-sync.pod" . | nindent 6 }}
      restartPolicy: Never
      containers:
        - {{- include "sppd-sync.container" . | nindent 10 }}
          args: [reconcile]
          {{- include "sppd-sync.configuration" . | nindent 10 }}
      {{- include "sppd-sync.volumes" . | nindent 6 }}
{{- end }}
